# The drain's plan needs the small pod in the small gap. The scheduler would put it in the large one if it came first.
duration: 10m
flags: [--scale-down-utilization-threshold=0.71, --scale-down-unneeded-time=1m, --scale-down-delay-after-add=1m]
groups:
- {name: pool, max: 9, size: 3, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      spec:
        containers: [{resources: {requests: {cpu: 2900m}}}]
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      spec:
        containers: [{resources: {requests: {cpu: 1800m}}}]
- kind: Deployment
  metadata: {name: cache}
  spec:
    replicas: 1
    template:
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 10m, expect: {added: 0, removed: 1, evictions: 2, pending: 0}}
