apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "countersign.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if .Values.secrets.databaseUrl.name }}
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- else }}
    # Two pods that each have their own ledger must not serve side by side.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "countersign.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "countersign.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- if and .Values.metrics.enabled (not .Values.metrics.operator.enabled) }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The grace, a timeout for the calls in flight, another for a write that began last, and time to record it.
      terminationGracePeriodSeconds: {{ addf (index .Values.config "shutdown-grace") (mulf 2 .Values.config.timeout) 15 | ceil | int }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        {{- if .Values.ledgerClaim }}
        fsGroup: 1000
        {{- end }}
        seccompProfile: { type: RuntimeDefault }
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "countersign.selector" . | nindent 14 }}
      containers:
        - name: countersign
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --http
            - --host=0.0.0.0
            - --port=3100
            - --config=/etc/countersign/countersign.yaml
            {{- if .Values.metrics.enabled }}
            - --metrics-port=9464
            {{- end }}
          ports:
            - { name: http, containerPort: 3100 }
            {{- if .Values.metrics.enabled }}
            - { name: metrics, containerPort: 9464 }
            {{- end }}
          env:
            - { name: XDG_CACHE_HOME, value: /tmp }
            - { name: XDG_STATE_HOME, value: /state }
            {{- range $setting, $secret := .Values.secrets }}
            {{- if $secret.name }}
            - name: COUNTERSIGN_{{ snakecase $setting | upper }}
              valueFrom:
                secretKeyRef: {{ toJson $secret }}
            {{- end }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/countersign, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            - { name: state, mountPath: /state }
            {{- if .Values.documentsConfigMap }}
            - { name: documents, mountPath: /documents, readOnly: true }
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "countersign.name" . }}
        - name: tmp
          emptyDir: { sizeLimit: 256Mi }
        - name: state
          {{- with .Values.ledgerClaim }}
          persistentVolumeClaim:
            claimName: {{ quote . }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with .Values.documentsConfigMap }}
        - name: documents
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
