# Optional. It lets kubeplan see whether a Secret exists, what Helm has installed, and whether a release's name is taken.
#
# RBAC cannot allow reading a Secret's name without its data. So this allows reading EVERY SECRET in the cluster, which
# amounts to the rights of any ServiceAccount whose token is in one. To allow it only in the namespaces that Terraform
# manages, replace the ClusterRoleBinding with a RoleBinding in each of them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubeplan-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubeplan-secrets
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubeplan-secrets}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: kubeplan-readers}
