# Each container has a memory limit, of at most 4 GiB.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: memory-limits
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [daemonsets, deployments, statefulsets]
  validations:
    - expression: >-
        object.spec.template.spec.containers.all(c,
          c.resources.?limits.memory.optMap(limit, !quantity(limit).isGreaterThan(quantity('4Gi'))).orValue(false))
      message: Give each container a memory limit of at most 4Gi
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: memory-limits
spec:
  policyName: memory-limits
  validationActions: [Deny]
