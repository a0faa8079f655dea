# With no expander, one pass serves all pods with the mix that wastes least.
duration: 2m
groups:
- {name: compute, max: 10, capacity: {cpu: 8, memory: 8Gi}}
- {name: memory, max: 10, capacity: {cpu: 2, memory: 32Gi}}
objects:
- kind: Deployment
  metadata: {name: encode}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: encode}}
      spec:
        containers: [{resources: {requests: {cpu: 4, memory: 4Gi}}}]
- kind: Deployment
  metadata: {name: cache}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: cache}}
      spec:
        containers: [{resources: {requests: {cpu: 2, memory: 30Gi}}}]
timeline:
- {at: 1s, expect: {sizes: {compute: 2, memory: 2}}}
- {at: 2m, expect: {pending: 0}}
