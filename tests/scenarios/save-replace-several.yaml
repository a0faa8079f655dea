# Two full nodes give way to one that costs less than both.
duration: 20m
flags: [--consolidate, --expander=cheapest]
groups:
- {name: large, max: 2, capacity: {cpu: 8, memory: 32Gi}, price: 0.30}
- {name: small, max: 2, size: 2, capacity: {cpu: 4, memory: 16Gi}, price: 0.20}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 4}}}]
timeline:
- {at: 14m, expect: {nodes: [large-1], evictions: 2, pending: 0}}
