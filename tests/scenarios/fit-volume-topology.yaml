# A bound volume and a class's allowed topology each pick the zone. A pod whose claim is missing buys nothing.
duration: 2m
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: b}}
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: c}}
objects:
- kind: PersistentVolume
  metadata: {name: disk}
  spec:
    csi: {driver: disk.csi.example.com}
    nodeAffinity:
      required:
        nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [c]}]}]
- {kind: PersistentVolumeClaim, metadata: {name: old}, spec: {volumeName: disk}}
- kind: StorageClass
  metadata: {name: ssd}
  provisioner: disk.csi.example.com
  volumeBindingMode: WaitForFirstConsumer
  allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [b]}]}]
- kind: Deployment
  metadata: {name: legacy}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: legacy}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        volumes: [{name: data, persistentVolumeClaim: {claimName: old}}]
- kind: StatefulSet
  metadata: {name: db}
  spec:
    replicas: 2
    podManagementPolicy: Parallel
    volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
    template:
      metadata: {labels: {app: db}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
- kind: Deployment
  metadata: {name: lost}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: lost}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        volumes: [{name: data, persistentVolumeClaim: {claimName: missing}}]
timeline:
- {at: 2m, expect: {sizes: {a: 0, b: 2, c: 1}, running: 3, pending: 1}}
