# A finalizer keeps an evicted pod long after its grace period. The drain fails, and the node goes later, as an empty
# one.
duration: 20m
flags: [--scale-down-unneeded-time=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: sticky}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: sticky}, annotations: {simulate.tidelog/linger: 10m}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
timeline:
- {at: 4m, expect: {evictions: 1, removed: 0, closed: []}}
- {at: 20m, expect: {removed: 1, evictions: 1}}
