# A node attaches three volumes, as the group's one node shows, so ten small pods need four nodes.
duration: 4m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, attachLimits: {disk.csi.example.com: 3}}
objects:
- kind: StorageClass
  metadata: {name: ssd}
  provisioner: disk.csi.example.com
  volumeBindingMode: WaitForFirstConsumer
timeline:
- at: 2m
  apply:
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 10
      podManagementPolicy: Parallel
      volumeClaimTemplates:
      - metadata: {name: data}
        spec: {storageClassName: ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers: [{resources: {requests: {cpu: 100m}}}]
- {at: 2m30s, expect: {sizes: {pool: 4}}}
- {at: 4m, expect: {sizes: {pool: 4}, pending: 0}}
