# yaml-language-server: $schema=../../docs/countersign.schema.json
# COUNTERSIGN_TOKEN=<a personal access token> countersign serve --config examples/settings/github.yaml
openapi: https://raw.githubusercontent.com/github/rest-api-description/main/descriptions/api.github.com/api.github.com.json
base-url: https://api.github.com
credential-origin: https://uploads.github.com # Release assets go there.
header: "X-GitHub-Api-Version: 2022-11-28"

pin: [repos/get, issues/list-for-repo, pulls/list]
exclude: [repos/delete, repos/transfer, orgs/delete]

rules:
  - match: [markdown/render, markdown/render-raw]
    effect: read
  - match: [issues/create, issues/create-comment, reactions/create-*]
    effect: create
  - match: repos/get
    redact: $.temp_clone_token
