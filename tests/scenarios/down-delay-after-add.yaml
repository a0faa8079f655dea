# Growth anywhere holds removals for ten minutes.
duration: 16m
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
- {at: 14m59s, expect: {removed: 0}}
- {at: 16m, expect: {removed: 1}}
