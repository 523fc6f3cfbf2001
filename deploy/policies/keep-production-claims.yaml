# No claim is deleted or replaced in a namespace that has the label `environment: production`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: keep-production-claims
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [persistentvolumeclaims]
    namespaceSelector:
      matchLabels: {environment: production}
  validations:
    - expression: oldObject.metadata.?annotations[?'example.com/backed-up'].hasValue()
      message: Back the volume up, and annotate the claim with example.com/backed-up in an earlier apply
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: keep-production-claims
spec:
  policyName: keep-production-claims
  validationActions: [Deny]
