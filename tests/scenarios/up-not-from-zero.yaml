# With --scale-up-from-zero=false, nothing is bought while the cluster has no ready node.
duration: 9m
flags: [--scale-up-from-zero=false]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 5m, expect: {added: 0}}
- {at: 5m, resize: {pool: 1}}
- {at: 9m, expect: {sizes: {pool: 2}, pending: 0}}
