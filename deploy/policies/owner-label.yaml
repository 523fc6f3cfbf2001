# Each workload names its owner. `Warn` makes the finding a warning.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: owner-label
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [daemonsets, deployments, statefulsets]
  validations:
    - expression: has(object.metadata.labels) && 'owner' in object.metadata.labels
      message: Add the label owner, with the name of your team
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: owner-label
spec:
  policyName: owner-label
  validationActions: [Warn]
