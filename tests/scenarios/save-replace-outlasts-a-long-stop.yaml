# The successor joins while tidelog is down, and is used when it is back.
duration: 50m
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
- {at: 10m30s, autoscaler: kill}
- {at: 45m, autoscaler: start}
- {at: 50m, expect: {nodes: [small-1], added: 1, evictions: 1}}
