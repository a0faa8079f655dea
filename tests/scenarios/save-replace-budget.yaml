# One node of the group at a time.
duration: 30m
flags: [--consolidate, --expander=cheapest, '--consolidation-budget=1:dear', --max-drain-parallelism=5]
groups:
- {name: dear, max: 3, size: 3, capacity: {cpu: 4, memory: 16Gi}, price: 0.20}
- {name: cheap, max: 1, capacity: {cpu: 4, memory: 16Gi}, price: 0.10}
- {name: fair, max: 1, capacity: {cpu: 4, memory: 16Gi}, price: 0.12}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 10m30s, expect: {added: 1}}
- {at: 30m, expect: {sizes: {dear: 1, cheap: 1, fair: 1}, evictions: 2, pending: 0}}
