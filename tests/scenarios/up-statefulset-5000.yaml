# 5,000 replicas with a volume each, 50 to a node, get their 100 nodes in one step. When ten nodes are lost, their
# pods get new ones in their volumes' zone.
duration: 5m
groups:
- {name: a, max: 50, capacity: {cpu: 50, memory: 200Gi},
   attachLimits: {disk.csi.example.com: 64}, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 50, capacity: {cpu: 50, memory: 200Gi},
   attachLimits: {disk.csi.example.com: 64}, labels: {topology.kubernetes.io/zone: b}}
objects:
- kind: StorageClass
  metadata: {name: ssd}
  provisioner: disk.csi.example.com
  volumeBindingMode: WaitForFirstConsumer
timeline:
- at: 10s
  apply:
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 5000
      podManagementPolicy: Parallel
      volumeClaimTemplates:
      - metadata: {name: data}
        spec: {storageClassName: ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers: [{resources: {requests: {cpu: 1}}}]
- {at: 12s, expect: {sizes: {a: 50, b: 50}}}
- {at: 2m, expect: {added: 100, running: 5000, pending: 0}}
- {at: 2m, group: {name: b, max: 100, capacity: {cpu: 50, memory: 200Gi},
   attachLimits: {disk.csi.example.com: 64}, labels: {topology.kubernetes.io/zone: b}}}
- {at: 3m, reclaim: {a: 10}}
- {at: 5m, expect: {sizes: {a: 50, b: 50}, added: 110, running: 5000}}
