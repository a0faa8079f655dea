# One large node beats four medium ones and twelve small ones.
duration: 2m
flags: [--expander=least-nodes]
groups:
- {name: small, max: 10, capacity: {cpu: 2, memory: 8Gi}}
- {name: medium, max: 10, capacity: {cpu: 6, memory: 24Gi}}
- {name: large, max: 10, capacity: {cpu: 32, memory: 128Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 12
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
timeline:
- {at: 2m, expect: {sizes: {small: 0, medium: 0, large: 1}}}
