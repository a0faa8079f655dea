# Six new nodes even out the three similar groups. The group with another label is not similar. Pods that need one
# zone are not balanced.
duration: 5m
flags: [--balance-similar-node-groups]
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 3, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: b}}
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: c}}
- {name: other, max: 10, capacity: {cpu: 5, memory: 20Gi}, labels: {disk: ssd}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 9
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 2m, expect: {sizes: {a: 3, b: 3, c: 3, other: 0}}}
- at: 3m
  apply:
    kind: Deployment
    metadata: {name: zonal}
    spec:
      replicas: 2
      template:
        metadata: {labels: {app: zonal}}
        spec:
          containers: [{resources: {requests: {cpu: 3}}}]
          nodeSelector: {topology.kubernetes.io/zone: b}
- {at: 5m, expect: {sizes: {a: 3, b: 5, c: 3}, pending: 0}}
