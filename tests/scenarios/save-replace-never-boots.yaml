# The successor never joins. It is deleted, the old node keeps its pod, and a later try succeeds.
duration: 50m
flags: [--consolidate, --max-node-provision-time=5m]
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
- {at: 0s, fail: {small: never-joins}}
- {at: 14m, expect: {sizes: {large: 1, small: 1}}}
- {at: 17m, expect: {sizes: {large: 1, small: 0}, evictions: 0, candidates: []}}
- {at: 17m, recover: small}
- {at: 35m, expect: {sizes: {large: 0, small: 1}, evictions: 1, pending: 0}}
