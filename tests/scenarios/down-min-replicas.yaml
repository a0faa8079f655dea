# A ReplicaSet below --min-replica-count blocks.
duration: 15m
flags: [--min-replica-count=2]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: single}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: single}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
- kind: Deployment
  metadata: {name: pair}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: pair}}
      spec:
        containers: [{resources: {requests: {cpu: 500m}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-2]}]}}
timeline:
- {at: 15m, expect: {nodes: [home-1, pool-1]}}
