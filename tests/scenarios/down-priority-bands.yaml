# With priority bands, the important pod is evicted only once the lesser one is gone.
duration: 2m30s
flags: [--scale-down-unneeded-time=1m, "--drain-priority-config=0:60,1000:60"]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: app}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: app}, annotations: {simulate.tidelog/stop: 25s}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
- kind: Deployment
  metadata: {name: proxy}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: proxy}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        priority: 1000
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
timeline:
- {at: 1m25s, expect: {evictions: 1}}
- {at: 2m30s, expect: {evictions: 2, removed: 1}}
