# A small pod goes into the gap that a large one leaves, though a node of its own would fit it exactly.
duration: 2m
groups:
- {name: large, max: 10, capacity: {cpu: 8, memory: 36Gi}}
- {name: small, max: 10, capacity: {cpu: 2, memory: 8Gi}}
objects:
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: db}}
      spec:
        containers: [{resources: {requests: {cpu: 6, memory: 24Gi}}}]
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 2, memory: 8Gi}}}]
timeline:
- {at: 2m, expect: {sizes: {large: 1, small: 0}, pending: 0}}
