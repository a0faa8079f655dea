# The drain's plan needs the small pod in the small gap, and the scheduler puts it in the large one, so a node is bought
# back. That pod is evicted first, since it has more cores. After the second time the wait doubles.
duration: 6h
flags: [--scale-down-utilization-threshold=0.71, --scale-down-unneeded-time=1m, --scale-down-delay-after-add=1m]
groups:
- {name: pool, max: 9, size: 3, capacity: {cpu: 4, memory: 16000Mi}}
objects:
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      spec:
        containers: [{resources: {requests: {cpu: 100m, memory: 11600Mi}}}]
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      spec:
        containers: [{resources: {requests: {cpu: 100m, memory: 7200Mi}}}]
- kind: Deployment
  metadata: {name: cache}
  spec:
    replicas: 1
    template:
      spec:
        containers: [{resources: {requests: {cpu: 110m, memory: 4000Mi}}}]
timeline:
- {at: 6h, expect: {added: 8, pending: 0}}
