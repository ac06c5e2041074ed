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

  # A transit key's export holds the raw keys, by version.
  - match: GET /*/export*
    redact: $.data.keys.*

  # So does its backup. The others are raw storage, one-time codes, and the credentials that some engines issue.
  - match: GET /*/{*}
    redact:
      - $.data.backup
      - $.data.value
      - $.data.code
      - $.data.token
      - $.data.secret_id
      - $.data.security_token
      - $.data.private_key_data
