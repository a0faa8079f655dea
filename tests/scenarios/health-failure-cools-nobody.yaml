# One group fails again and again. That does not hold the removal of another group's empty node.
duration: 11m
groups:
- {name: idle, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: broken, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: broken}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        nodeSelector: {pool: broken}
timeline:
- {at: 0s, fail: {broken: stock-out}}
- {at: 1m, scale: {deployment/web: 1}}
- {at: 11m, expect: {sizes: {idle: 0}}}
