# yaml-language-server: $schema=../../docs/countersign.schema.json
# COUNTERSIGN_TOKEN=<a token> countersign serve --config examples/settings/vault.yaml
openapi: http://127.0.0.1:8200/v1/sys/internal/specs/openapi
base-url: http://127.0.0.1:8200/v1
auth: bearer

rules:
  # A key-value store's fields have any names, so the default mask cannot know them.
  # The names stay visible. Nobody can reveal the values.
  - match: /*/data/{path}
    redact: $.data.data.*

  # Add the path of each version 1 store, such as /kv/{path}.
  - match: ["/cubbyhole/{path}"]
    redact: $.data.*

  - match: POST /sys/wrapping/unwrap
    redact: $.data.*
