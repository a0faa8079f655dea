# A budget of one lets a node's three pods go one after another, each once the one before is ready again.
duration: 13m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: web}, annotations: {simulate.tidelog/start: 25s}}
      spec:
        containers: [{resources: {requests: {cpu: 500m}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
- kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
timeline:
- {at: 10m20s, expect: {evictions: 1}}
- {at: 13m, expect: {nodes: [home-1], evictions: 3, running: 3}}
