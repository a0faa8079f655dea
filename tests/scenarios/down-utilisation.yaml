# A node at the threshold goes. One just over it stays, whether by CPU or by memory.
duration: 12m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 3}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: half}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: half}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
- kind: Deployment
  metadata: {name: cpu}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: cpu}}
      spec:
        containers: [{resources: {requests: {cpu: 2100m}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-2]}]}}
- kind: Deployment
  metadata: {name: memory}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: memory}}
      spec:
        containers: [{resources: {requests: {cpu: 100m, memory: 9Gi}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-3]}]}}
timeline:
- {at: 9m59s, expect: {evictions: 0, candidates: [pool-1]}}
- {at: 12m, expect: {nodes: [home-1, pool-2, pool-3], evictions: 1, running: 3}}
