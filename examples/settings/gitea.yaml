# yaml-language-server: $schema=../../docs/countersign.schema.json
# COUNTERSIGN_TOKEN=<an access token> countersign serve --config examples/settings/gitea.yaml
openapi: http://localhost:3000/swagger.v1.json
base-url: http://localhost:3000/api/v1

pin: [userGetCurrent, repoSearch, issueListIssues]
exclude: ["tag:admin", "tag:activitypub"]

rules:
  - match: [renderMarkdown, renderMarkdownRaw, renderMarkup]
    effect: read
  - match: [issueCreateIssue, issueCreateComment, issueCreateLabel, repoCreateBranch]
    effect: create

  # A comment's own address is not below its issue, so plan_undo must be told of it.
  - match: issueCreateComment
    undo: { tool: issueDeleteComment, arguments: { path.id: $answer.id } }
