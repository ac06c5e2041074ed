image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one needs secrets.databaseUrl and secrets.sealKeys.
replicas: 3

# With one replica and no database, a PersistentVolumeClaim of yours for the ledger's file.
# Without one the ledger outlives a container's restart, and is lost with its pod.
ledgerClaim: ""

# countersign.yaml: any flag of `serve`, by its name. `openapi` is required.
# The chart sets http, host, port and metrics-port itself.
config:
  timeout: 45
  shutdown-grace: 5

# A ConfigMap of yours to mount at /documents, for `openapi: /documents/<key>`. Changes need no restart.
documentsConfigMap: ""

# Keys of Secrets that you manage. One with no name is not used.
secrets:
  databaseUrl: { name: "", key: database-url }
  sealKeys: { name: "", key: seal-keys }
  documentToken: { name: "", key: document-token }
  # With config.sign-in and config.resource: the OAuth application at that provider.
  signInClientId: { name: "", key: sign-in-client-id }
  signInClientSecret: { name: "", key: sign-in-client-secret }
  exchangeClientId: { name: "", key: exchange-client-id }
  exchangeClientSecret: { name: "", key: exchange-client-secret }
  approvalClientId: { name: "", key: approval-client-id }
  approvalClientSecret: { name: "", key: approval-client-secret }
  hostsDatabaseUrl: { name: "", key: hosts-database-url }

# As in a pod's spec. OTEL_* variables go in env.
env: []
volumes: []
volumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []

resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { cpu: "1", memory: 1Gi }

ingress:
  enabled: false
  className: ""
  annotations: {}
  hosts: []
  # The Secret with the certificate for those hosts.
  tlsSecret: ""

metrics:
  enabled: true
  # A PodMonitor and a PrometheusRule, which need the Prometheus Operator.
  operator:
    enabled: false
    # What your Prometheus selects them by.
    labels: {}
