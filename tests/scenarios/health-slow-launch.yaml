# A launch that takes twice as long as the last five is reported once, long before it is given up.
duration: 12m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 5
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 3m, fail: {pool: never-joins}}
- {at: 3m, scale: {deployment/web: 7}}
- {at: 12m, expect: {sizes: {pool: 7}, pending: 2}}
