# yaml-language-server: $schema=../../docs/countersign.schema.json
# COUNTERSIGN_TOKEN=<a token> countersign serve --config examples/settings/vault.yaml
openapi: http://127.0.0.1:8200/v1/sys/internal/specs/openapi
base-url: http://127.0.0.1:8200/v1
auth: bearer

rules:
  # A key-value store's fields have any names, so the default mask cannot know them.
  - match: /secret/data/*
    redact: $.data.data.*

  - match: /cubbyhole/*
    redact: $.data[?@ != null]
