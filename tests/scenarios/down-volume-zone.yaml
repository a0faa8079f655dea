# A pod whose volume is in its node's zone cannot move to another zone.
duration: 30m
groups:
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: c}}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: PersistentVolume
  metadata: {name: disk}
  spec:
    csi: {driver: disk.csi.example.com}
    nodeAffinity:
      required:
        nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [c]}]}]
- {kind: PersistentVolumeClaim, metadata: {name: old}, spec: {volumeName: disk}}
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: db}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        volumes: [{name: data, persistentVolumeClaim: {claimName: old}}]
timeline:
- {at: 30m, expect: {removed: 0}}
