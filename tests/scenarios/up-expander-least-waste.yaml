# Two pods of 3 cores fill a medium node exactly.
duration: 2m
flags: [--expander=least-waste]
groups:
- {name: small, max: 10, capacity: {cpu: 2, memory: 8Gi}}
- {name: medium, max: 10, capacity: {cpu: 6, memory: 24Gi}}
- {name: large, max: 10, capacity: {cpu: 32, memory: 128Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3, memory: 12Gi}}}]
timeline:
- {at: 2m, expect: {sizes: {small: 0, medium: 1, large: 0}}}
