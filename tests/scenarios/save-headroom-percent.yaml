# Room for half as many pods again, from the other group while the first is out of stock.
duration: 30m
flags: ['--headroom=50%']
groups:
- {name: a, max: 10, size: 4, capacity: {cpu: 4, memory: 16Gi}}
- {name: b, max: 10, capacity: {cpu: 8, memory: 32Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 12m, expect: {sizes: {a: 3, b: 0}, evictions: 2}}
- {at: 12m, fail: {a: stock-out}}
- {at: 12m, scale: {deployment/web: 10}}
- {at: 15m, expect: {sizes: {a: 3, b: 1}, pending: 0}}
