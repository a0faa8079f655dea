# Expendable pods buy nothing and keep no node. Those on it are still evicted gracefully.
duration: 15m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: Deployment
  metadata: {name: filler}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: filler}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        priority: -100
timeline:
- {at: 5m, expect: {added: 0, running: 1}}
- {at: 15m, expect: {sizes: {pool: 0}, added: 0, evictions: 1}}
