# A pod that tolerates everything lands on an empty node after it was closed. The node is not deleted under it.
duration: 5m
flags: [--scale-down-unneeded-time=1m, --node-delete-delay-after-taint=30s]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
timeline:
- at: 1m15s
  apply:
    kind: Pod
    metadata: {name: debug}
    spec:
      containers: [{resources: {requests: {cpu: 1}}}]
      tolerations: [{operator: Exists}]
- {at: 5m, expect: {removed: 0, running: 1, closed: []}}
