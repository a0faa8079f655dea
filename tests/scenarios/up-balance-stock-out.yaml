# One of three balanced zones is out of stock. Its share goes to the other two.
duration: 3m
flags: [--balance-similar-node-groups]
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: b}}
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: c}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 0s, fail: {b: stock-out}}
- {at: 1m, scale: {deployment/web: 6}}
- {at: 3m, expect: {sizes: {a: 3, b: 0, c: 3}, pending: 0}}
