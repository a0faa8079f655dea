# The room that was found for a pod is taken after its node was closed. The drain is given up before any eviction.
duration: 5m
flags: [--scale-down-unneeded-time=1m, --node-delete-delay-after-taint=30s]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 4, memory: 16Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
timeline:
- at: 1m10s
  apply:
    kind: Deployment
    metadata: {name: big}
    spec:
      replicas: 1
      template:
        metadata: {labels: {app: big}}
        spec:
          containers: [{resources: {requests: {cpu: 3}}}]
- {at: 5m, expect: {evictions: 0, added: 0, closed: [], running: 2}}
