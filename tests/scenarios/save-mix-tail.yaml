# The pod that would leave a large node nearly empty gets a small one. Its own kind are no reason for more small ones.
duration: 2m
groups:
- {name: large, max: 10, capacity: {cpu: 16, memory: 64Gi}}
- {name: small, max: 10, capacity: {cpu: 5, memory: 20Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 9
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 4, memory: 16Gi}}}]
timeline:
- {at: 1s, expect: {sizes: {large: 2, small: 1}}}
- {at: 2m, expect: {pending: 0, added: 3}}
