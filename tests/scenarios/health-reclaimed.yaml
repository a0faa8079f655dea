# The cloud takes two spot nodes back, and their pods get new ones.
duration: 4m
groups:
- {name: spot, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 3}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 1m, reclaim: {spot: 2}}
- {at: 4m, expect: {sizes: {spot: 3}, added: 2, running: 3}}
