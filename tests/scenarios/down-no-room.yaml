# A node stays while its pod has nowhere to go: the other node is cordoned, and then it is not. The cordon is never
# lifted for it.
duration: 32m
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
- {at: 0s, node: {name: home-1, cordon: true}}
- {at: 20m, expect: {removed: 0, cordoned: [home-1]}}
- {at: 20m, node: {name: home-1, cordon: false}}
- {at: 32m, expect: {removed: 1, running: 1}}
