- object:
    apiVersion: apps/v1
    kind: Deployment
    spec:
      replicas: 0
      selector: &selector {matchLabels: {app: web}}
      template: &template
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: "web:1"}]
  variants:
    - spec: {strategy: {type: Recreate}}
    - spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}
    - spec:
        template:
          spec:
            containers: [{name: web, image: "web:latest"}]
            serviceAccountName: default
    - spec:
        template:
          spec:
            initContainers: [{name: setup, image: "setup:1"}]
            containers:
              - name: web
                image: "web:1"
                ports: [{containerPort: 8080}]
                env:
                  - {name: PLAIN, value: text}
                  - {name: FIELD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                  - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
                  - {name: CONFIG, valueFrom: {configMapKeyRef: {name: settings, key: a}}}
                  - {name: SECRET, valueFrom: {secretKeyRef: {name: settings, key: a}}}
                envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: settings}}]
                resources: {limits: {cpu: "1"}}
                volumeMounts: [{name: scratch, mountPath: /scratch}]
                livenessProbe: {httpGet: {port: 8080, httpHeaders: [{name: Accept, value: text}]}}
                readinessProbe: {tcpSocket: {port: 8080}}
                startupProbe: {grpc: {port: 8080}}
                lifecycle: {preStop: {exec: {command: [stop]}}, postStart: {sleep: {seconds: 1}}}
                securityContext: {capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
            securityContext: {runAsUser: 1000, sysctls: [{name: kernel.shm_rmid_forced, value: "0"}]}
            tolerations: [{key: spot, operator: Exists, effect: NoExecute}, {key: pool, value: a}]
            hostAliases: [{ip: 192.0.2.1, hostnames: [a]}]
            dnsConfig: {options: [{name: ndots, value: "2"}]}
            topologySpreadConstraints:
              - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: *selector}
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
                preferredDuringSchedulingIgnoredDuringExecution:
                  - {weight: 1, preference: {matchExpressions: [{key: zone, operator: Exists}]}}
              podAntiAffinity:
                preferredDuringSchedulingIgnoredDuringExecution:
                  - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: *selector}}
                requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: *selector}]
            volumes:
              - {name: scratch, emptyDir: {}}
              - {name: config, configMap: {name: settings, items: [{key: a, path: a}]}}
              - {name: secret, secret: {secretName: settings}}
              - {name: host, hostPath: {path: /var/log}}
              - {name: claim, persistentVolumeClaim: {claimName: data}}
              - {name: nfs, nfs: {server: nfs.example.com, path: /}}
              - {name: csi, csi: {driver: csi.example.com}}
              - {name: down, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
              - name: projected
                projected:
                  sources: [{serviceAccountToken: {path: token}}, {configMap: {name: a}}, {secret: {name: a}}]
              - name: ephemeral
                ephemeral:
                  volumeClaimTemplate:
                    spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
              - {name: ebs, awsElasticBlockStore: {volumeID: a}}
              - {name: gce, gcePersistentDisk: {pdName: a}}
              - {name: azure-disk, azureDisk: {diskName: a, diskURI: "https://example.com/a.vhd"}}
              - {name: azure-file, azureFile: {secretName: a, shareName: a}}
              - {name: iscsi, iscsi: {targetPortal: 192.0.2.1, iqn: "iqn.2001-04.com.example:a", lun: 1}}
              - {name: rbd, rbd: {monitors: [192.0.2.1], image: a}}
              - {name: ceph, cephfs: {monitors: [192.0.2.1]}}
- object:
    apiVersion: apps/v1
    kind: StatefulSet
    spec:
      replicas: 0
      serviceName: web
      selector: *selector
      template: *template
      volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]
  values:
    spec.selector.matchExpressions: [{key: app, operator: Exists}]
  variants:
    - spec: {updateStrategy: {type: OnDelete}, volumeClaimTemplates: null}
    - spec: {updateStrategy: {type: RollingUpdate}}
    - spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}
- object:
    apiVersion: apps/v1
    kind: DaemonSet
    spec: {selector: *selector, template: *template}
  variants:
    - spec: {updateStrategy: {type: OnDelete}}
    - spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 2}}}
- object:
    apiVersion: apps/v1
    kind: ReplicaSet
    spec: {replicas: 0, selector: *selector, template: *template}
- object:
    apiVersion: v1
    kind: ReplicationController
    spec: {replicas: 0, selector: {app: web}, template: *template}
  variants:
    - spec: {selector: {app: other}, template: {metadata: {labels: {app: other}}}}
- object:
    apiVersion: batch/v1
    kind: Job
    spec: &job
      template:
        spec:
          restartPolicy: Never
          containers: [{name: task, image: "task:1"}]
  variants:
    - spec: {suspend: true}
    - spec: {parallelism: 2}
    - spec: {completionMode: Indexed, completions: 2, parallelism: 2, backoffLimitPerIndex: 1}
    - spec: {completionMode: Indexed, completions: 3, parallelism: 2, successPolicy: {rules: [{succeededCount: 1}]}}
    - spec:
        podFailurePolicy:
          rules:
            - {action: FailJob, onExitCodes: {operator: In, values: [42]}}
            - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
    - spec:
        podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: task, operator: In, values: [42]}}]}
    - spec: {manualSelector: true, selector: *selector, template: {metadata: {labels: {app: web}}}}
- object:
    apiVersion: batch/v1
    kind: CronJob
    spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: *job}}
- object:
    apiVersion: v1
    kind: Pod
    spec:
      automountServiceAccountToken: false
      containers: [{name: web, image: "web:1"}]
  variants:
    - spec:
        activeDeadlineSeconds: 600
        terminationGracePeriodSeconds: 10
        initContainers: [{name: setup, image: "setup:1"}]
        tolerations: [{key: spot, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]
        containers: [{name: web, image: "web:latest", resources: {limits: {cpu: "1"}}}]
    - spec:
        hostNetwork: true
        containers: [{name: web, image: "web:1", ports: [{containerPort: 8080}]}]
- object:
    apiVersion: v1
    kind: PodTemplate
    template: *template
- object:
    apiVersion: apps/v1
    kind: ControllerRevision
    revision: 1
    data: {a: b}
- object:
    apiVersion: autoscaling/v1
    kind: HorizontalPodAutoscaler
    spec: {maxReplicas: 5, scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: absent}}
- object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec: {maxReplicas: 5, scaleTargetRef: *target}
  variants:
    - spec:
        behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
        metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
    - spec:
        behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
        metrics: [{type: Pods, pods: {metric: {name: queue}, target: {type: AverageValue, averageValue: "5"}}}]
    - spec:
        metrics:
          - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "5"}}}
          - {type: Object, object: {describedObject: *target, metric: {name: hits}, target: {type: Value, value: "5"}}}
          - type: ContainerResource
            containerResource: {name: cpu, container: web, target: {type: Utilization, averageUtilization: 70}}
