# No cheaper node holds both pods of `large-1`. A small one holds the larger, and the other has room on `medium-1`.
duration: 40m
flags: [--consolidate, --expander=cheapest]
groups:
- {name: large, max: 1, size: 1, capacity: {cpu: 16, memory: 64Gi}, labels: {size: large}, price: 0.80}
- {name: medium, max: 1, size: 1, capacity: {cpu: 12, memory: 48Gi}, labels: {size: medium}, price: 0.60}
- {name: small, max: 1, capacity: {cpu: 8, memory: 32Gi}, price: 0.40}
objects:
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      spec:
        nodeSelector: {size: medium}
        containers: [{resources: {requests: {cpu: 8}}}]
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      spec:
        containers: [{resources: {requests: {cpu: 7}}}]
- kind: Deployment
  metadata: {name: cron}
  spec:
    replicas: 1
    template:
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 39m, expect: {nodes: [medium-1, small-1], added: 1, evictions: 2, pending: 0}}
