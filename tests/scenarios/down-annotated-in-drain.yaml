# Someone annotates a node after it was closed. It is opened again, and no pod is evicted.
duration: 5m
flags: [--scale-down-unneeded-time=1m, --node-delete-delay-after-taint=30s]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
timeline:
- {at: 1m10s, node: {name: pool-1, scaleDownDisabled: true}}
- {at: 5m, expect: {evictions: 0, closed: [], cordoned: []}}
