# As down-consolidates, one drain at a time.
duration: 1h
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 8}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 1h, expect: {sizes: {pool: 2}, evictions: 6, added: 0, running: 8}}
