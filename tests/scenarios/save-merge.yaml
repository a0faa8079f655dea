# Three nodes at 62 % hold what two could. That waits for the hours in which the budget is not zero, and then nothing stirs.
duration: 2h
flags: [--consolidate, '--consolidation-budget=0@mon-fri/00:00-00:30']
groups:
- {name: pool, max: 5, size: 3, capacity: {cpu: 8, memory: 32Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 15
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 39m, expect: {sizes: {pool: 3}, evictions: 0}}
- {at: 42m, expect: {sizes: {pool: 2}, evictions: 5, pending: 0}}
- {at: 2h, expect: {sizes: {pool: 2}, evictions: 5, added: 0}}
