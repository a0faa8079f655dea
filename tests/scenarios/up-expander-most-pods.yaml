# Only the large group takes all of the pods.
duration: 2m
flags: [--expander=most-pods]
groups:
- {name: small, max: 10, capacity: {cpu: 2, memory: 8Gi}}
- {name: medium, max: 10, capacity: {cpu: 6, memory: 24Gi}}
- {name: large, max: 10, capacity: {cpu: 32, memory: 128Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
- kind: Deployment
  metadata: {name: big}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: big}}
      spec:
        containers: [{resources: {requests: {cpu: 8}}}]
timeline:
- {at: 2m, expect: {sizes: {small: 0, medium: 0, large: 1}}}
