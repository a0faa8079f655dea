# A pod that tolerates every taint would be replaced on the node being drained, so it is left alone.
duration: 30m
groups:
- {name: a, size: 2, max: 5, capacity: {cpu: 4, memory: 16Gi}}
objects:
- {kind: Pod, metadata: {name: pin}, spec: {nodeName: a-1, containers: [{resources: {requests: {cpu: 2500m}}}]}}
- kind: Deployment
  metadata: {name: any}
  spec: {replicas: 1, template: {spec: {tolerations: [{operator: Exists}], containers: [{resources: {requests: {cpu: 500m}}}]}}}
timeline:
- {at: 30m, expect: {evictions: 0}}
