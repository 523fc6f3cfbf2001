# What `kubeplan --cluster-dry-run` needs beside read.yaml, on Kubernetes 1.30 or later.
#
# A dry run needs the real write verb, so the role allows writes, and the admission policy refuses each that is not a dry
# run. WITHOUT THE POLICY, THE ROLE CAN CHANGE AND DELETE ALMOST EVERYTHING. The policy comes first in this file for that
# reason. Both name the group `kubeplan-dry-runners`: if you bind another identity, change the policy's condition too.
#
# The role leaves out `admissionregistration.k8s.io`, which no admission policy can guard, and the verbs `escalate` and
# `bind`. It may create Secrets, but not patch or delete them, because the answer can hold the data.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubeplan-only-dry-runs
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: ["*"]
        resources: ["*/*"]
  matchConditions:
    - name: is-kubeplan
      expression: "'kubeplan-dry-runners' in request.userInfo.?groups.orValue([])"
  validations:
    - expression: request.?dryRun.orValue(false)
      message: kubeplan's identity may only send dry runs.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubeplan-only-dry-runs
spec:
  policyName: kubeplan-only-dry-runs
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubeplan-dry-run
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [create, update, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Add the groups of your own custom resources. Add no group that an aggregated API server serves, such as
  # metrics.k8s.io: the policy may not apply there.
  - apiGroups:
      - apiextensions.k8s.io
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
    verbs: [create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubeplan-dry-run
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubeplan-dry-run}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: kubeplan-dry-runners}
