# A pod gets its grace period, up to the cap, before its node is deleted.
duration: 4m
flags: [--scale-down-unneeded-time=1m, --max-graceful-termination-sec=120]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: slow}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: slow}, annotations: {simulate.tidelog/stop: 1h}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        terminationGracePeriodSeconds: 3600
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
timeline:
- {at: 3m, expect: {evictions: 1, removed: 0}}
- {at: 4m, expect: {removed: 1}}
