# Gated pods buy nothing until their gate is lifted.
duration: 7m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: train}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: train}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        schedulingGates: [{name: example.com/quota}]
timeline:
- {at: 5m, expect: {added: 0}}
- {at: 5m, ungate: deployment/train}
- {at: 7m, expect: {sizes: {pool: 2}, pending: 0}}
