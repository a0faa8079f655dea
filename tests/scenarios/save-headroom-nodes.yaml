# n+1. The spare node takes the next pod at once, another is bought, and a dip does not remove one before its time.
duration: 40m
flags: [--headroom=1]
groups:
- {name: pool, max: 10, size: 2, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 15m, expect: {sizes: {pool: 3}, candidates: [pool-3]}}
- {at: 15m, scale: {deployment/web: 3}}
- {at: 15m10s, expect: {sizes: {pool: 4}, pending: 0}}
- {at: 26m, scale: {deployment/web: 2}}
- {at: 35m, expect: {sizes: {pool: 4}}}
- {at: 40m, expect: {sizes: {pool: 3}, evictions: 0}}
