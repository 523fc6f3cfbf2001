# Objects on both sides of the checks in Kubernetes' validation that random edits seldom reach. Each variant is a merge
# patch. The server says which are valid.
- object:
    apiVersion: v1
    kind: Pod
    spec: {containers: [&app {name: a, image: a}]}
  variants:
    - metadata: {finalizers: [cleanup]}
    - metadata: {finalizers: [example.com/cleanup]}
    - metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: a}]}
    - metadata: {ownerReferences: [&owner {apiVersion: v1, kind: ConfigMap, name: a, uid: a, controller: true}]}
    - metadata: {ownerReferences: [*owner, {<<: *owner, name: b, uid: b}]}
    - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: runtime/default}}
    - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/b: runtime/default}}
    - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: default}}
    - metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: RuntimeDefault}}
    - metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: docker/default}}
    - metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: high}}
    - metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "-5"}}
    - spec: {containers: [{<<: *app, ports: &twice [{containerPort: 80}, {containerPort: 80}]}]}
    - spec: {hostNetwork: true, containers: [{<<: *app, ports: *twice}]}
    - spec: {hostNetwork: true, containers: [{<<: *app, ports: [{containerPort: 80}, {containerPort: 80, protocol: UDP}]}]}
    - spec: {containers: [{<<: *app, ports: [{containerPort: 0}]}]}
    - spec: {hostAliases: [{ip: 192.0.2.1, hostnames: [""]}]}
    - spec: {securityContext: {seccompProfile: {type: RuntimeDefault, localhostProfile: ""}}}
    - spec: {securityContext: {appArmorProfile: {type: RuntimeDefault, localhostProfile: ""}}}
    - spec: {volumes: [{name: a, quobyte: {registry: a, volume: a}}]}
    - spec: {volumes: [{name: a, quobyte: {registry: "a:1,b:2", volume: a}}]}
    - spec: {nodeName: a, schedulingGates: [{name: a}]}
    - spec: {securityContext: {runAsUser: 2147483647}}
    - spec: {securityContext: {fsGroup: 2147483648}}
    - spec: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: /a}}}
    - spec: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: a/b}}}
    - spec: {securityContext: {appArmorProfile: {type: runtime/default}}}
    - spec: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}
    - spec: {hostIPC: true, securityContext: {sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]}}
    - spec: {hostIPC: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}
    - spec: {os: {}}
    - spec: {os: {name: windows}, hostPID: true}
    - spec: {os: {name: windows}, hostPID: false}
    - spec: {os: {name: windows}, securityContext: {fsGroupChangePolicy: Always}}
    - spec: {securityContext: {windowsOptions: {hostProcess: true}}}
    - spec: {hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}
    - spec: {hostNetwork: true, containers: [{<<: *app, securityContext: {windowsOptions: {hostProcess: true}}}, {name: b, image: b}]}
    - spec: {resources: {limits: {cpu: 1}}, containers: [{<<: *app, resources: {limits: {cpu: 2}}}]}
    - spec: {resources: {limits: {cpu: 2}}, containers: [{<<: *app, resources: {limits: {cpu: 2}}}]}
    - spec: {resources: {requests: {cpu: 1}}, containers: [{<<: *app, resources: {requests: {cpu: 2}}}]}
    - spec: {resources: {limits: {ephemeral-storage: 1Gi}}}
    - spec: {restartPolicy: Never, containers: [{<<: *app, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}
    - spec: {containers: [{<<: *app, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}
    - spec: {containers: [{<<: *app, resources: {limits: {hugepages-2Mi: 3Mi, cpu: 1}}}]}
    - spec: {containers: [{<<: *app, resources: {limits: {hugepages-2Mi: 4Mi, cpu: 1}}}]}
    - spec: {containers: [{<<: *app, env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}]}]}
    - spec: {containers: [{<<: *app, env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['Example.com/A']"}}}]}]}
    - spec: {volumes: [{name: v}], containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /a, readOnly: false, recursiveReadOnly: Enabled}]}]}
    - spec: {volumes: [{name: v}], containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled}]}]}
    - spec:
        volumes: [{name: v}]
        containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled, mountPropagation: HostToContainer}]}]
    - spec: {volumes: &disk [{name: v, persistentVolumeClaim: {claimName: a}}], containers: [{<<: *app, volumeDevices: &device [{name: v, devicePath: /a}]}]}
    - spec: {volumes: *disk, containers: [{<<: *app, volumeDevices: *device, volumeMounts: [{name: v, mountPath: /b}]}]}
    - spec: {hostUsers: false, volumes: *disk, containers: [{<<: *app, volumeDevices: *device}]}
    - spec: {volumes: [{name: v, configMap: {name: a, items: [{key: a, path: ..data}]}}]}
    - spec: {volumes: [{name: v, configMap: {name: a, items: [{key: a, path: .data}]}}]}
    - spec: {volumes: [{name: v, csi: {driver: a.example.com, nodePublishSecretRef: {}}}]}
    - spec: {volumes: [{name: v, csi: {driver: a.example.com, nodePublishSecretRef: {name: a}}}]}
    - spec: {volumes: [{name: v, fc: {targetWWNs: [a]}}]}
    - spec: {volumes: [{name: v, fc: {wwids: [a]}}]}
    - spec: {volumes: [{name: v, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 1, chapAuthSession: true}}]}
    - spec: {volumes: [{name: v, azureDisk: {diskName: a, diskURI: /subscriptions/a}}]}
    - spec: {volumes: [{name: v, azureDisk: {diskName: a, diskURI: /subscriptions/a, kind: Managed}}]}
    - spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a, b]}]}]}}}}
    - spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [a]}]}}}
- object:
    apiVersion: batch/v1
    kind: Job
    spec: &job
      completionMode: Indexed
      completions: 4
      template: {spec: {restartPolicy: Never, containers: [*app]}}
  variants:
    - metadata: {name: with.dot}
    - metadata: {name: a-name-of-sixty-two-characters-that-leaves-no-room-for-an-inde}
    - metadata: {finalizers: [cleanup]}
    - spec: {parallelism: 100001}
    - spec: {managedBy: Example.com/a}
    - spec: {successPolicy: {rules: [{succeededIndexes: "0,2-3"}]}}
    - spec: {successPolicy: {rules: [{succeededIndexes: "0,2-4"}]}}
    - spec: {successPolicy: {rules: [{succeededIndexes: "2,1"}]}}
    - spec: {template: {spec: {containers: [{<<: *app, resources: {limits: {hugepages-2Mi: 4Mi}}}]}}}
- object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
  variants:
    - spec: {timeZone: America/New_York}
    - spec: {timeZone: America/NewYork}
    - spec: {timeZone: europe/paris}
    - spec: {timeZone: Etc/GMT+5}
    - spec: {timeZone: US/Eastern}
    - spec: {timeZone: CET}
    - spec: {timeZone: PST}
    - spec: {schedule: "@every 1h30m"}
    - spec: {schedule: "@every 1d"}
    - spec: {schedule: "@every 30"}
- object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
  variants:
    - spec: {externalIPs: [127.0.0.1]}
    - spec: {externalIPs: [192.0.2.1]}
    - spec: {ipFamilies: [IPv4, IPv4]}
    - spec: {ipFamilies: [IPv4, IPv6], ipFamilyPolicy: SingleStack}
    - spec: {clusterIP: 10.96.9.1, clusterIPs: [10.96.9.2]}
    - metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.0/24}}
    - {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "192.0.2.0/24, 10.0.0.0/8"}}, spec: {type: LoadBalancer}}
    - {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.1}}, spec: {type: LoadBalancer}}
- object: {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 192.0.2.1}]}]}
  variants:
    - subsets: [{addresses: [{ip: 169.254.0.1}]}]
    - subsets: [{addresses: [{ip: 0.0.0.0}]}]
- object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}
  variants:
    - endpoints: [{addresses: [127.0.0.1]}]
    - endpoints: [{addresses: [192.0.2.1], hints: {forZones: [{name: a}, {name: a}]}}]
    - endpoints: [{addresses: [192.0.2.1], hints: {forNodes: [{name: a}, {name: a}]}}]
    - endpoints: [{addresses: [192.0.2.1], nodeName: ""}]
    - endpoints: [{addresses: [192.0.2.1], hostname: ""}]
    - endpoints: [{addresses: [192.0.2.1], zone: ""}]
    - {addressType: FQDN, endpoints: [{addresses: [db]}]}
    - {addressType: FQDN, endpoints: [{addresses: [db.example.com.]}]}
- object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {resource: {kind: Bucket, name: a}}}}
  variants:
    - metadata: {finalizers: [cleanup]}
    - spec: {defaultBackend: {resource: {name: null}}}
    - spec: {defaultBackend: {resource: {apiGroup: ""}}}
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}
  variants:
    - metadata: {finalizers: [cleanup]}
- object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a_b}}
  variants:
    - spec: {controller: Example.com/a}
    - spec: {controller: example.com/}
- object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [192.0.2.0/28, "2001:db8::/112"]}}
  variants:
    - spec: {cidrs: [192.0.2.1/28]}
    - spec: {cidrs: [192.0.2.0/28, 198.51.100.0/28]}
- object: {apiVersion: networking.k8s.io/v1, kind: IPAddress, spec: {parentRef: {resource: things, name: a}}}
  variants:
    - metadata: {name: no-address}
- object: {apiVersion: v1, kind: Namespace}
  variants:
    - spec: {finalizers: [kubernetes]}
    - spec: {finalizers: [cleanup]}
- object: {apiVersion: v1, kind: Node, spec: {taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}}
  variants:
    - spec: {taints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]}
    - spec: {podCIDRs: [192.0.2.0/28, 198.51.100.0/28]}
- object: {apiVersion: v1, kind: ResourceQuota, spec: {scopes: [NotTerminating], hard: {pods: 1, limits.cpu: 1, count/secrets: 1}}}
  variants:
    - spec: {hard: {services: 1}}
    - spec: {hard: {requests.storage: 1Gi}}
    - spec: {hard: {limits.ephemeral-storage: 1Gi}}
    - spec: {hard: {hugepages-2Mi: 2Mi}}
    - spec: {scopes: [BestEffort], hard: {limits.cpu: null, hugepages-2Mi: 2Mi}}
    - spec: {scopes: null, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Exists}]}, hard: {secrets: 1}}
    - spec: {scopes: null, scopeSelector: &volumes {matchExpressions: [{scopeName: VolumeAttributesClass, operator: Exists}]}}
    - spec: {scopes: null, scopeSelector: *volumes, hard: {pods: null, limits.cpu: null, requests.storage: 1Gi}}
- object: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, min: {cpu: 1}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 2}}]}}
  variants:
    - spec: {limits: [{type: Container, min: {cpu: 1}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 3}}]}
- object:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, dataSourceRef: {kind: PersistentVolumeClaim, name: a}}
  variants:
    - spec: {dataSource: {kind: PersistentVolumeClaim, name: a}}
    - spec: {dataSource: {kind: PersistentVolumeClaim, name: b}}
    - spec: {dataSourceRef: {name: null}}
    - spec: {dataSourceRef: null, dataSource: {kind: PersistentVolumeClaim}}
    - spec: {dataSourceRef: null, dataSource: {kind: Other}}
- object:
    apiVersion: v1
    kind: PersistentVolume
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: a.example.com, volumeHandle: a}}
  variants:
    - spec: {csi: {nodePublishSecretRef: {name: a}}}
    - spec: {csi: {nodePublishSecretRef: {name: a, namespace: a}}}
    - spec: {csi: {nodeStageSecretRef: {name: a}}}
    - spec: {csi: null, hostPath: {path: /}, persistentVolumeReclaimPolicy: Recycle}
- object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a}
  variants:
    - parameters: {"": a}
    - allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, a]}]}]
- object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: a.example.com, parameters: {a: b}}
  variants:
    - parameters: {a: null}
- object: {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [&driver {name: a.example.com, nodeID: a}]}}
  variants:
    - spec: {drivers: [*driver, *driver]}
- object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}
  variants:
    - spec: {source: {persistentVolumeName: null}}
- object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a, scheduling: {tolerations: [{key: a}, {key: a, value: b}]}}
  variants:
    - scheduling: {tolerations: [{key: a}, {key: a}]}
- object: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: b}}
  variants:
    - data: null
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}
  variants:
    - aggregationRule: {clusterRoleSelectors: []}
    - metadata: {finalizers: [cleanup]}
- object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
  variants:
    - metadata: {finalizers: [cleanup]}
    - spec: {metrics: [{type: ContainerResource, containerResource: {name: mem, container: a, target: {type: Utilization, averageUtilization: 1}}}]}
- object:
    apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    spec:
      signerName: example.com/signer
      usages: [client auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHU01FWUNBUUF3RXpFUk1BOEdBMVVFQXd3SWMzQmxZMmx0Wlc0d0tqQUZCZ01yWlhBRElRRFFmL1NpUUtucgpNa0lla3BPdHJ6U2hIUTVxNjVnOWs5citYcS8zbjUwQ0phQUFNQVVHQXl0bGNBTkJBQUJaYlJJbWJ5QXh1aHBjCkZDam54SXQ2TU5ZcDBpdlAyTXdmMW5SVU56M1JadE40eTlOR205OFlMRnhhSElkaDllcDg1OStZVkowd3AybUQKeHNwQW13MD0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
  variants:
    - spec: {request: b3RoZXI=}
    - spec: {signerName: signer}
    - spec: {expirationSeconds: 599}
    - spec: {usages: [client auth, client auth]}
- object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    webhooks:
      - &hook
        name: hook.example.com
        sideEffects: None
        admissionReviewVersions: [v1]
        clientConfig: {service: {name: a, namespace: a, path: /validate-v1/}}
  variants:
    - webhooks: [{<<: *hook, admissionReviewVersions: [v1, v1]}]
    - webhooks: [{<<: *hook, clientConfig: {service: {name: a, namespace: a, path: /validate_v1}}}]
    - webhooks: [{<<: *hook, clientConfig: {url: "https://hook.invalid/a"}}]
    - webhooks: [{<<: *hook, clientConfig: {url: "https://hook.invalid/a?b=c"}}]
    - webhooks: [{<<: *hook, rules: [&rule {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: ["*", pods/exec]}]}]
    - webhooks: [{<<: *hook, rules: [{<<: *rule, resources: ["*", pods]}]}]
    - webhooks: [{<<: *hook, rules: [{<<: *rule, resources: [pods, "*"]}]}]
    - webhooks: [{<<: *hook, rules: [{<<: *rule, resources: ["*/*", pods]}]}]
    - webhooks: [{<<: *hook, rules: [{<<: *rule, apiVersions: [""]}]}]
    - webhooks: [{<<: *hook, matchConditions: [{name: a, expression: "true"}]}]
    - webhooks: [{<<: *hook, matchConditions: [{name: a b, expression: "true"}]}]
    - webhooks: [{<<: *hook, matchConditions: [{name: a, expression: "params.enabled"}]}]
    - webhooks: [{<<: *hook, matchConditions: [{name: a, expression: "authorizer.group('').resource('pods').check('get').allowed()"}]}]
- object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec: {matchConstraints: {resourceRules: [*rule]}, validations: [{expression: "true", message: "one line\n"}]}
  variants:
    - spec: {validations: null}
    - spec: {validations: [{expression: "true", message: "two\nlines"}]}
    - spec: {variables: [{name: a-b, expression: "1"}]}
    - spec: {variables: [{name: a_b, expression: "1"}]}
    - spec: {validations: [{expression: "self.spec.replicas < 5"}]}
    - spec: {validations: [{expression: "object.spec.containers.all(c, d.image != '')"}]}
    - spec: {validations: [{expression: "object.spec.containers.all(c, has(c.image) && c.image.startsWith('a'))"}]}
    - spec: {validations: [{expression: "object.metadata.labels.all(key, value, key != value)"}]}
    - spec: {validations: [{expression: "object.?spec.?replicas.optMap(count, count < 5).orValue(true)"}]}
    - spec: {validations: [{expression: "sets.contains(['a'], [request.name]) && !format.dns1123Label().validate(namespaceObject.metadata.name).hasValue()"}]}
    - spec: {validations: [{expression: "type(object.spec.port) == int || type(object.spec.since) == google.protobuf.Duration"}]}
    - spec: {validations: [{expression: "quantity(object.spec.size).isLessThan(quantity('1Gi')) && {'a': oldObject}.size() == 1"}]}
    - spec: {paramKind: {kind: ConfigMap}}
    - spec: {auditAnnotations: [{key: a/b, valueExpression: "'a'"}]}
- object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, spec: {policyName: a, validationActions: [Deny, Audit]}}
  variants:
    - spec: {validationActions: [Deny, Warn]}
    - spec: {paramRef: {name: a}}
    - spec: {paramRef: {name: a, parameterNotFoundAction: Deny}}
    - spec: {paramRef: {parameterNotFoundAction: Deny}}
- object:
    apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.absent.example.com}
    spec: {group: absent.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: a, namespace: a}}
  variants:
    - {metadata: {name: v2.absent.example.com}}
    - {metadata: {name: v3.absent.example.com}, spec: {version: v3, versionPriority: 1001}}
    - {metadata: {name: v4.absent.example.com}, spec: {version: v4, insecureSkipTLSVerify: true, caBundle: YQ==}}
- object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    spec:
      group: a.example.com
      scope: Namespaced
      names: {plural: things, kind: Thing}
      versions: [&version {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  variants:
    - {metadata: {name: things.example}, spec: {group: example}}
    - {metadata: {name: things.a.k8s.io}, spec: {group: a.k8s.io}}
    - {metadata: {name: things.a.x-k8s.io}, spec: {group: a.x-k8s.io}}
    - spec: {names: {kind: Some_Thing}}
    - spec: {preserveUnknownFields: true}
    - spec: {conversion: {strategy: Webhook}}
    - spec: {conversion: {strategy: None, webhook: {conversionReviewVersions: [v1]}}}
    - spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: a}}}}}
    - spec: {versions: [{name: v1, served: true, storage: true}]}
    - spec: {versions: [{<<: *version, deprecationWarning: old}]}
    - spec: {versions: [{<<: *version, selectableFields: [{jsonPath: spec.a}]}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: string}}, oneOf: [{required: [a]}, {properties: {a: {pattern: b}}}]}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, oneOf: [{type: object}]}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: string}}, allOf: [{properties: {a: {description: b}}}]}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: string, not: {title: a}}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {pattern: a}]}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {x-kubernetes-int-or-string: true, anyOf: [{type: string}, {type: integer}]}}}}}]}
    - spec: {versions: [{<<: *version, additionalPrinterColumns: [{name: A, type: string, jsonPath: .spec.a}]}]}
    - spec: {versions: [{<<: *version, additionalPrinterColumns: [{name: A, type: string, jsonPath: spec.a}]}]}
    - spec: {versions: [{<<: *version, additionalPrinterColumns: [{name: A, type: object, jsonPath: .spec.a}]}]}
    - spec: {versions: [{<<: *version, subresources: {scale: {specReplicasPath: .replicas, statusReplicasPath: .status.replicas}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: string}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {metadata: {type: object, properties: {labels: {type: object}}}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {description: no type}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {x-kubernetes-int-or-string: true}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: int}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: array}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: array, items: {type: string}, uniqueItems: true}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: false}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: string}}, additionalProperties: false}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: string}}, additionalProperties: true}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, additionalProperties: {description: no type}}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, patternProperties: {a: {type: string}}}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: integer, default: '1'}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: string, enum: [a], default: b}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: string, enum: [a], default: a}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, properties: {name: {type: string}}}}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, properties: {name: {type: string}}, required: [name]}}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: array, x-kubernetes-list-map-keys: [name], items: {type: object, properties: {name: {type: string}}, required: [name]}}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: string, x-kubernetes-list-type: set}}}}}]}
    - spec: {versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: string, x-kubernetes-validations: [{message: no rule}]}}}}}]}
- object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    spec: {priorityLevelConfiguration: {name: global-default}}
  variants:
    - spec: {matchingPrecedence: 1}
    - spec: {matchingPrecedence: 10001}
    - spec: {distinguisherMethod: {type: ByGroup}}
    - spec: {rules: [{subjects: &user [{kind: User, user: {name: a}}]}]}
    - spec: {rules: [{subjects: *user, nonResourceRules: &urls [{verbs: [get], nonResourceURLs: [/a]}]}]}
    - spec: {rules: [{subjects: [{kind: Group, user: {name: a}}], nonResourceRules: *urls}]}
    - spec: {rules: [{subjects: *user, resourceRules: [{verbs: [get], apiGroups: [""], resources: [pods]}]}]}
    - spec: {rules: [{subjects: *user, resourceRules: [{verbs: [get], apiGroups: [""], resources: [pods], clusterScope: true}]}]}
    - spec: {rules: [{subjects: *user, resourceRules: [{verbs: [read], apiGroups: [""], resources: [pods], namespaces: ["*"]}]}]}
- object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: 8}}}}
  variants:
    - spec: {type: Exempt, limited: null}
    - spec: {limited: null}
    - spec: {limited: {limitResponse: {queuing: {queues: 7}}}}
    - spec: {limited: {limitResponse: {queuing: {queues: 181}}}}
    - spec: {limited: {limitResponse: {queuing: {queues: 182}}}}
    - spec: {limited: {limitResponse: {queuing: {queues: 1024, handSize: 6}}}}
    - spec: {limited: {limitResponse: {queuing: {queues: 10000001, handSize: 1}}}}
    - spec: {limited: {limitResponse: {queuing: null}}}
    - spec: {limited: {limitResponse: {type: Reject}}}
- object:
    apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    spec: {devices: {requests: [&request {name: gpu, exactly: {deviceClassName: gpu}}]}}
  variants:
    - spec: {devices: {requests: [*request, *request]}}
    - spec: {devices: {requests: [{name: gpu}]}}
    - spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: All, count: 2}}]}}
    - spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, selectors: [{}]}}]}}
    - spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, selectors: [{cel: {expression: "driver == 'a'"}}]}}]}}
    - spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, selectors: [{cel: {expression: "cel.bind(own, device.attributes['a.io'], own.model == 'a')"}}]}}]}}
    - spec: {devices: {constraints: [{requests: [gpu], matchAttribute: example.com/model}]}}
    - spec: {devices: {constraints: [{requests: [cpu], matchAttribute: example.com/model}]}}
    - spec: {devices: {constraints: [{matchAttribute: model}]}}
    - spec: {devices: {config: [{requests: [gpu]}]}}
- object:
    apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    spec: {driver: gpu.example.com, nodeName: a, pool: {name: a, resourceSliceCount: 1}, devices: [{name: a, attributes: {model: {string: a}}}]}
  variants:
    - spec: {allNodes: true}
    - spec: {perDeviceNodeSelection: false}
    - spec: {perDeviceNodeSelection: false, nodeName: null}
    - spec: {pool: {name: a/b}}
    - spec: {pool: {name: a_b}}
    - spec: {devices: [{name: a}, {name: a}]}
    - spec: {devices: [{name: a, attributes: {model: {}}}]}
