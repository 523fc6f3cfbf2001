# Images come from the registries that a ConfigMap lists. kubeplan also runs a policy for pods on each workload's template.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: our-registries
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  variables:
    - name: prefixes
      expression: params.data.prefixes.split(' ')
    - name: strangers
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([]))
        .filter(c, !variables.prefixes.exists(prefix, c.image.startsWith(prefix)))
  validations:
    - expression: variables.strangers.size() == 0
      message: Use an image from one of our registries
      messageExpression: "variables.strangers[0].image + ' is not from ' + variables.prefixes.join(' or ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: our-registries
spec:
  policyName: our-registries
  validationActions: [Deny]
  paramRef: {name: our-registries, namespace: kube-system, parameterNotFoundAction: Deny}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: our-registries
  namespace: kube-system
data:
  prefixes: registry.example.com/ registry.k8s.io/
