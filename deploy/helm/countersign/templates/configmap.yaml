apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "countersign.metadata" . | nindent 2 }}
data:
  countersign.yaml: {{ toYaml .Values.config | quote }}
