# Either group could take every pod, and each gets those that suit it.
duration: 2m
groups:
- {name: compute, max: 20, capacity: {cpu: 16, memory: 32Gi}}
- {name: memory, max: 20, capacity: {cpu: 8, memory: 128Gi}}
objects:
- kind: Deployment
  metadata: {name: encode}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: encode}}
      spec:
        containers: [{resources: {requests: {cpu: 8, memory: 16Gi}}}]
- kind: Deployment
  metadata: {name: cache}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: cache}}
      spec:
        containers: [{resources: {requests: {cpu: 2, memory: 32Gi}}}]
timeline:
- {at: 1s, expect: {sizes: {compute: 2, memory: 2}}}
