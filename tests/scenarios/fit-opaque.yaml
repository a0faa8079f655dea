# A pod with a resource claim cannot be simulated, so nothing is bought for it.
duration: 5m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: train}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: train}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        resourceClaims: [{name: gpu, resourceClaimName: gpu}]
timeline:
- {at: 5m, expect: {added: 0, pending: 1}}
