# Three drains may run at once, but their pods share a budget of one. The nodes go in turn, and no drain fails.
duration: 16m
flags: [--max-drain-parallelism=3]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 3}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: web}, annotations: {simulate.tidelog/start: 50s}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
- kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
timeline:
- {at: 0s, resize: {home: 1}}
- {at: 16m, expect: {nodes: [home-1], evictions: 3, running: 3}}
