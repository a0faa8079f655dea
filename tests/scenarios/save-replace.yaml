# A large node with one pod is replaced by a small one. Nothing is evicted until that is ready.
duration: 20m
flags: [--consolidate]
groups:
- {name: large, max: 2, size: 1, capacity: {cpu: 16, memory: 64Gi}}
- {name: small, max: 2, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 9m, expect: {added: 0}}
- {at: 10m55s, expect: {sizes: {large: 1, small: 1}, evictions: 0}}
- {at: 12m, expect: {nodes: [small-1], evictions: 1, pending: 0}}
- {at: 20m, expect: {added: 1, evictions: 1}}
