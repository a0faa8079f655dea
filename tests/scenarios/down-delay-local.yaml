# With local delays, one group's growth does not hold another.
duration: 11m
flags: [--scale-down-delay-type-local]
groups:
- {name: idle, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: busy, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: busy}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        nodeSelector: {pool: busy}
timeline:
- {at: 5m, scale: {deployment/web: 1}}
- {at: 11m, expect: {removed: 1}}
