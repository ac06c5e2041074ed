# yaml-language-server: $schema=../../docs/countersign.schema.json
# COUNTERSIGN_TOKEN=<a token> countersign serve --config examples/settings/kubernetes.yaml --ca-file ca.crt
openapi: https://127.0.0.1:6443/openapi/v2
base-url: https://127.0.0.1:6443

# These open a stream into a pod or a node, or repeat a list as a watch.
exclude: [connect*, watch*]

rules:
  # Each write is first tried as the API server's own dry run, whose outcome is the preview.
  - match: "*"
    dry-run: { parameter: dryRun, value: All }
    pagination: { cursor: metadata.continue, parameter: continue, items: items }
    redact: $..managedFields # No secret, but half of every answer.

  # A Secret's data is masked by default. A new token is not, since a POST's answer stays whole.
  - match: createCoreV1NamespacedServiceAccountToken
    redact: $.status.token
