# yaml-language-server: $schema=../../docs/countersign.schema.json
# The demo hotel, as `countersign demo --serve --port 3200` starts it.
openapi: http://127.0.0.1:3200/api/v1/openapi.json
base-url: http://127.0.0.1:3200

rules:
  - match: reservation_rooms_update
    dry-run: { parameter: validate_only }
