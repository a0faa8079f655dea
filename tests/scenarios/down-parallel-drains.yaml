# Four nodes are drained two at a time.
duration: 3m
flags: [--scale-down-unneeded-time=1m, --max-drain-parallelism=2]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 4}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: app1}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: app1}, annotations: {simulate.tidelog/stop: 28s}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
- kind: Deployment
  metadata: {name: app2}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: app2}, annotations: {simulate.tidelog/stop: 28s}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-2]}]}}
- kind: Deployment
  metadata: {name: app3}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: app3}, annotations: {simulate.tidelog/stop: 28s}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-3]}]}}
- kind: Deployment
  metadata: {name: app4}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: app4}, annotations: {simulate.tidelog/stop: 28s}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-4]}]}}
timeline:
- {at: 1m25s, expect: {evictions: 2, removed: 0}}
- {at: 3m, expect: {removed: 4, evictions: 4, running: 4}}
