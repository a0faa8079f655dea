# Replicas that avoid each other get a node each, and those nodes stay although they are nearly empty.
duration: 30m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 100m}}}]
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
timeline:
- {at: 2m, expect: {sizes: {pool: 4}, pending: 0}}
- {at: 30m, expect: {removed: 0, evictions: 0}}
