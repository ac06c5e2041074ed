# yaml-language-server: $schema=../../docs/countersign.schema.json
# COUNTERSIGN_TOKEN_GITEA=<a token> countersign serve --config examples/settings/two-apis.yaml
apis:
  gitea:
    openapi: http://127.0.0.1:3000/swagger.v1.json
    base-url: http://127.0.0.1:3000/api/v1
    exclude: tag:admin
  alerts:
    openapi: https://raw.githubusercontent.com/prometheus/alertmanager/v0.25.0/api/v2/openapi.yaml
    base-url: http://127.0.0.1:9093/api/v2
    read-only: true

rules:
  - match: DELETE /*
    deny: true
