- object: {apiVersion: v1, kind: Namespace}
- object: {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: a}]}
- object:
    apiVersion: v1
    kind: Node
    spec: {podCIDR: 192.0.2.0/24, providerID: a, unschedulable: true, taints: [{key: a, effect: NoSchedule}]}
  # DaemonSets would start pods on it.
  dryRunOnly: true
- object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    rules: &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: *rules}
- object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: absent}
    subjects: &subjects [{kind: ServiceAccount, name: a, namespace: a}, {kind: Group, name: a}]
- object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: absent}
    subjects: *subjects
- object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 100}
- object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: runc}
- object: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: a}}
- object:
    apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    spec:
      signerName: example.com/signer
      usages: [client auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHU01FWUNBUUF3RXpFUk1BOEdBMVVFQXd3SWMzQmxZMmx0Wlc0d0tqQUZCZ01yWlhBRElRRFFmL1NpUUtucgpNa0lla3BPdHJ6U2hIUTVxNjVnOWs5citYcS8zbjUwQ0phQUFNQVVHQXl0bGNBTkJBQUJaYlJJbWJ5QXh1aHBjCkZDam54SXQ2TU5ZcDBpdlAyTXdmMW5SVU56M1JadE40eTlOR205OFlMRnhhSElkaDllcDg1OStZVkowd3AybUQKeHNwQW13MD0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
- object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    webhooks: &webhooks
      - name: hook.example.com
        sideEffects: None
        admissionReviewVersions: [v1]
        clientConfig: {service: {name: absent, namespace: NAMESPACE}}
        rules: &things [{apiGroups: [absent.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]
- object: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: *webhooks}
- object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec: {matchConstraints: {resourceRules: *things}, validations: [{expression: "true"}]}
- object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    spec: {policyName: absent, validationActions: [Audit]}
- object:
    apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.absent.example.com}
    spec:
      group: absent.example.com
      version: v1
      groupPriorityMinimum: 100
      versionPriority: 100
      service: {name: absent, namespace: NAMESPACE}
  # An APIService without a server breaks discovery.
  dryRunOnly: true
- object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: things.NAMESPACE.example.com}
    spec:
      group: NAMESPACE.example.com
      scope: Namespaced
      names: {plural: things, kind: Thing}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
- object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    spec: {priorityLevelConfiguration: {name: global-default}}
- object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: 64}}}}
- object: {apiVersion: resource.k8s.io/v1, kind: DeviceClass, spec: {}}
- object:
    apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    spec: &devices {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
- object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: *devices}}
- object:
    apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    spec: {driver: gpu.example.com, nodeName: absent, pool: {name: a, generation: 1, resourceSliceCount: 1}}
