apiVersion: v1
kind: Secret
metadata:
  name: store
data:
  password: {{ .Values.password | b64enc }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
spec:
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
      annotations:
        checksum: {{ .Values.password | sha256sum }}
    spec:
      containers:
        - name: store
          image: store:{{ .Chart.Version }}
          args: ["--database=postgres://store:{{ .Values.password }}@db/store"]
{{- if semverCompare "<2.0.0" .Chart.Version }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
{{- end }}
