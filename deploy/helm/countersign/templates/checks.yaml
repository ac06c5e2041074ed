{{- $ledger := not (empty .Values.secrets.databaseUrl.name) }}
{{- $keys := not (empty .Values.secrets.sealKeys.name) }}
{{- if and (gt (int .Values.replicas) 1) (not (and $ledger $keys)) }}
{{- fail "Several replicas need a shared ledger and shared seal keys. Set secrets.databaseUrl.name and secrets.sealKeys.name, or replicas=1." }}
{{- end }}
{{- if ne $ledger $keys }}
{{- fail "Set both of secrets.databaseUrl.name and secrets.sealKeys.name, or neither." }}
{{- end }}
{{- if and $ledger .Values.ledgerClaim }}
{{- fail "The ledger is in the database, so remove ledgerClaim." }}
{{- end }}
{{- if not .Values.image.repository }}
{{- fail "Set image.repository to where you pushed the image." }}
{{- end }}
{{- if and (index .Values.config "sign-in") (not .Values.secrets.signInClientId.name) }}
{{- fail "config.sign-in needs its OAuth application. Set secrets.signInClientId.name and secrets.signInClientSecret.name." }}
{{- end }}
{{- if not (or .Values.config.openapi .Values.config.apis) }}
{{- fail "Set config.openapi to the URL of the API's document, or to its path under /documents." }}
{{- end }}
{{- range list "http" "host" "port" "metrics-port" }}
{{- if hasKey $.Values.config . }}
{{- fail (printf "Remove config.%s, which the chart sets itself." .) }}
{{- end }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.hosts) }}
{{- fail "Set ingress.hosts." }}
{{- end }}
