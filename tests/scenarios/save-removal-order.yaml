# One of two nodes can go. The large one saves more for the pod that it moves, though the small one is emptier.
duration: 12m
groups:
- {name: large, max: 1, size: 1, capacity: {cpu: 8, memory: 32Gi}}
- {name: small, max: 1, size: 1, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: a}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: a}}
      spec:
        affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [large-1]}]}}]}}
        containers: [{resources: {requests: {cpu: 2500m}}}]
- kind: Deployment
  metadata: {name: b}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: b}}
      spec:
        affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small-1]}]}}]}}
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 12m, expect: {nodes: [small-1], evictions: 1, pending: 0}}
