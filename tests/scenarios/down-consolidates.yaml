# Eight nodes hold one pod of 1 core each. No pod is moved to a node that is itself about to go, so none is evicted
# twice and nothing is bought.
duration: 1h
flags: [--max-drain-parallelism=8]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 8}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 1h, expect: {sizes: {pool: 2}, evictions: 6, added: 0, running: 8}}
