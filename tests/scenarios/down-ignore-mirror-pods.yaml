# A mirror pod alone keeps a node, until mirror pods are ignored.
duration: 26m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: Pod
  metadata: {name: proxy, annotations: {kubernetes.io/config.mirror: x}}
  spec:
    containers: [{resources: {requests: {cpu: 3}}}]
    nodeName: pool-1
timeline:
- {at: 15m, expect: {removed: 0}}
- {at: 15m, flags: [--ignore-mirror-pods-utilization]}
- {at: 26m, expect: {removed: 1, daemonEvictions: 0}}
