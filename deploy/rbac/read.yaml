# What `kubeplan --cluster` needs: to read the objects that Terraform manages, and those around them.
#
# It allows reading every workload and ConfigMap in the cluster, with any credential that is written into one. It allows no
# write, no access to Secrets, and no `exec`, `logs` or `proxy`. See docs/guides/ask-the-cluster.md.
#
# Bind your CI identity to the group `kubeplan-readers`, or put that identity in place of the group.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubeplan-read
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [get, list]
  # Add the groups of your own custom resources.
  - apiGroups:
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - apps
      - autoscaling
      - batch
      - discovery.k8s.io
      - gateway.networking.k8s.io
      - keda.sh
      - networking.k8s.io
      - node.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - scheduling.k8s.io
      - storage.k8s.io
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubeplan-read
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubeplan-read}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: kubeplan-readers}
