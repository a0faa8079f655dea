# The old node is annotated while its successor boots, so it is the successor that goes.
duration: 40m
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
- {at: 10m30s, node: {name: large-1, scaleDownDisabled: true}}
- {at: 40m, expect: {nodes: [large-1], evictions: 0, candidates: []}}
