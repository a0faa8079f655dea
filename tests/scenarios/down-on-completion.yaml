# A pod marked on-completion is never evicted. Its node goes once it has finished.
duration: 21m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Job
  metadata: {name: report}
  spec:
    parallelism: 1
    template:
      metadata: {labels: {app: report}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "on-completion", simulate.tidelog/run: 20m}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
timeline:
- {at: 18m, expect: {removed: 0}}
- {at: 21m, expect: {removed: 1, evictions: 0}}
