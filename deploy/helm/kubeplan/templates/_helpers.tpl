{{- define "kubeplan.name" -}}
{{- ternary .Release.Name (printf "%s-kubeplan" .Release.Name) (contains "kubeplan" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* A Deployment's selector is immutable, so it holds nothing that an upgrade changes. */}}
{{- define "kubeplan.selector" -}}
app.kubernetes.io/name: kubeplan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "kubeplan.labels" -}}
{{ include "kubeplan.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "kubeplan.identity" -}}
name: {{ include "kubeplan.name" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{- define "kubeplan.metadata" -}}
{{ include "kubeplan.identity" . }}
labels: {{- include "kubeplan.labels" . | nindent 2 }}
{{- end -}}

{{- define "kubeplan.image" -}}
{{- $repository := required "set image.repository to where you pushed the image" .Values.image.repository -}}
{{- if .Values.image.digest -}}
{{ $repository }}@{{ .Values.image.digest }}
{{- else -}}
{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}
{{- end -}}

{{- define "kubeplan.publicUrl" -}}
{{- $ofIngress := ternary (printf "https://%s" .Values.ingress.host) "" .Values.ingress.enabled -}}
{{- .Values.publicUrl | default $ofIngress | required "set publicUrl, or enable the Ingress" | trimSuffix "/" -}}
{{- end -}}
