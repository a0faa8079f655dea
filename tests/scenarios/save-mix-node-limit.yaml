# With three nodes to spend, it is the large ones that run every pod.
duration: 3m
flags: [--max-nodes-total=3]
groups:
- {name: large, max: 20, capacity: {cpu: 16, memory: 64Gi}}
- {name: small, max: 20, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 11
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 4}}}]
timeline:
- {at: 3m, expect: {sizes: {large: 3, small: 0}, pending: 0}}
