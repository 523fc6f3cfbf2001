{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "kubeplan.identity" . | nindent 2 }}
  labels: {{- merge (include "kubeplan.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "kubeplan.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      {{- with .Values.serviceMonitor.tokenKey }}
      authorization:
        credentials:
          name: {{ $.Values.existingSecret | quote }}
          key: {{ . | quote }}
      {{- end }}
{{- end }}
