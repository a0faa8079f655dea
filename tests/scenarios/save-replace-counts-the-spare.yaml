# One large node is cheaper than four small ones, but n+1 would then need a large spare.
duration: 1h
flags: [--consolidate, --expander=cheapest, --headroom=1, '--consolidation-budget=100%']
groups:
- {name: small, max: 9, size: 5, capacity: {cpu: 4, memory: 16Gi}, price: 0.10}
- {name: large, max: 5, capacity: {cpu: 16, memory: 64Gi}, price: 0.35}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 4}}}]
timeline:
- {at: 1h, expect: {sizes: {small: 5, large: 0}, evictions: 0}}
