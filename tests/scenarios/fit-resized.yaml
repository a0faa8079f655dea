# A pod that is being resized down still holds the 3 cores that it was granted, so a pod of 2 cores needs a new node.
duration: 2m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: Pod
  metadata: {name: shrinking}
  spec:
    containers: [{name: app, resources: {requests: {cpu: 1}}}]
    nodeName: pool-1
  status:
    containerStatuses: [{name: app, resources: {requests: {cpu: 3}}}]
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
timeline:
- {at: 2m, expect: {sizes: {pool: 2}, pending: 0}}
