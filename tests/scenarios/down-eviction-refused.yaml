# The first pod's replacement takes five minutes to be ready, so the budget keeps the second beyond
# --max-pod-eviction-time. The drain is given up and the node opened. A later one succeeds.
duration: 35m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}, annotations: {simulate.tidelog/start: 5m}}
      spec:
        containers: [{resources: {requests: {cpu: 500m}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
- kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
timeline:
- {at: 9m, expect: {evictions: 0}}
- {at: 13m, expect: {removed: 0, evictions: 1, closed: [], cordoned: []}}
- {at: 35m, expect: {removed: 1, evictions: 2}}
