# A zero-or-max group grows whole for one pod, stays whole while that runs, and then goes whole.
duration: 40m
groups:
- {name: slice, max: 3, capacity: {cpu: 4, memory: 16Gi}, options: {zeroOrMaxNodeScaling: true}}
objects:
- kind: Deployment
  metadata: {name: train}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: train}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 25m, expect: {sizes: {slice: 3}, removed: 0}}
- {at: 25m, scale: {deployment/train: 0}}
- {at: 40m, expect: {sizes: {slice: 0}}}
