# A pod that must share a node with another pending pod is served by the same purchase, whichever is packed first.
duration: 3m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: api}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: api}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
        affinity:
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}
- kind: Deployment
  metadata: {name: cache}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: cache}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 3m, expect: {sizes: {pool: 1}, pending: 0}}
