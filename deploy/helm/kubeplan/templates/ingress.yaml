{{- if .Values.ingress.enabled }}
{{- $host := required "set ingress.host" .Values.ingress.host }}
{{- /* Both NGINX controllers stop at 1 MiB. Buffering would put a plan on the controller's disk, before any token is checked. */}}
{{- $size := printf "%dm" (max .Values.maxPlanMiB 25) }}
{{- $forPlans := dict
  "nginx.ingress.kubernetes.io/proxy-body-size" $size
  "nginx.ingress.kubernetes.io/proxy-request-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "120"
  "nginx.org/client-max-body-size" $size
  "nginx.org/proxy-read-timeout" "120s" }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "kubeplan.metadata" . | nindent 2 }}
  annotations: {{- mergeOverwrite $forPlans .Values.ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ $host | quote }}]
      secretName: {{ . | quote }}
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "kubeplan.name" . }}
                port:
                  name: http
{{- end }}
