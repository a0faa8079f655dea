# Room for one large pod, in the chosen group alone. Small pods are steered away from it.
duration: 30m
flags: ['--headroom=1xcpu=3+memory=1Gi:pool']
groups:
- {name: pool, max: 10, size: 1, capacity: {cpu: 4, memory: 16Gi}}
- {name: pool-other, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 500m}}}]
timeline:
- {at: 2m, expect: {sizes: {pool: 2, pool-other: 0}}}
- {at: 3m, scale: {deployment/web: 8}}
- {at: 30m, expect: {sizes: {pool: 2, pool-other: 0}, added: 1, evictions: 0}}
