- object:
    apiVersion: v1
    kind: ConfigMap
    data: {a: b}
    binaryData: {c: ZA==}
  variants:
    - immutable: true
- object:
    apiVersion: v1
    kind: Secret
    data: {a: Yg==}
  variants:
    - immutable: true
    - type: example.com/token
- object:
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    provisioner: example.com/disks
    parameters: {tier: fast}
- object:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  variants:
    - spec: {storageClassName: absent, selector: {matchLabels: {tier: fast}}}
    - spec: {storageClassName: absent, dataSource: {kind: PersistentVolumeClaim, name: a}}
- object:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {<<: *claim, storageClassName: absent, volumeName: absent}
  status: {phase: Bound, capacity: {storage: 1Gi}}
- object:
    apiVersion: v1
    kind: PersistentVolume
    spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      storageClassName: NAMESPACE
      hostPath: {path: /data}
  variants:
    - spec: {hostPath: null, nfs: {server: nfs.example.com, path: /}}
    - spec: {hostPath: null, csi: {driver: csi.example.com, volumeHandle: a}}
    - spec:
        hostPath: null
        local: {path: /data}
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
    - spec: {hostPath: null, iscsi: {targetPortal: 192.0.2.1, iqn: "iqn.2001-04.com.example:a", lun: 1}}
    - spec: {hostPath: null, rbd: {monitors: [192.0.2.1], image: a}}
- object:
    apiVersion: storage.k8s.io/v1
    kind: CSIDriver
    spec: {}
  variants:
    - spec: {attachRequired: true}
- object:
    apiVersion: storage.k8s.io/v1
    kind: CSINode
    spec: {drivers: [{name: csi.example.com, nodeID: a}]}
- object:
    apiVersion: storage.k8s.io/v1
    kind: CSIStorageCapacity
    storageClassName: fast
    nodeTopology: {matchLabels: {zone: a}}
- object:
    apiVersion: storage.k8s.io/v1
    kind: VolumeAttachment
    spec: {attacher: csi.example.com, nodeName: absent, source: {persistentVolumeName: absent}}
- object:
    apiVersion: storage.k8s.io/v1
    kind: VolumeAttributesClass
    driverName: csi.example.com
    parameters: {iops: "100"}
