# A budget that allows nothing keeps the node until it is eased. A pod under two budgets can never be evicted.
duration: 32m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: db}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
- kind: PodDisruptionBudget
  metadata: {name: db}
  spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}
- kind: Deployment
  metadata: {name: queue}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: queue}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-2]}]}}
- kind: PodDisruptionBudget
  metadata: {name: queue}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: queue}}}
- kind: PodDisruptionBudget
  metadata: {name: all}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: queue}}}
timeline:
- {at: 20m, expect: {removed: 0, closed: []}}
- at: 20m
  apply:
    kind: PodDisruptionBudget
    metadata: {name: db}
    spec: {minAvailable: 0, selector: {matchLabels: {app: db}}}
- {at: 32m, expect: {nodes: [home-1, pool-2], evictions: 1}}
