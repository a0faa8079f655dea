# DaemonSets alone keep a node, unless its group ignores them. An empty node's daemons are not evicted.
duration: 12m
groups:
- {name: counted, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: ignored, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, options: {ignoreDaemonSetsUtilization: true}}
objects:
- kind: DaemonSet
  metadata: {name: agent}
  spec:
    template:
      metadata: {labels: {app: agent}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        priorityClassName: system-node-critical
timeline:
- {at: 12m, expect: {nodes: [counted-1], daemonEvictions: 0}}
