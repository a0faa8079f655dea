# DaemonSets take 1.5 of 4 cores, so six pods of 1 core need three nodes, and a pod of 3 cores fits nowhere. The
# DaemonSet for other nodes costs nothing.
duration: 5m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: DaemonSet
  metadata: {name: logs}
  spec:
    template:
      metadata: {labels: {app: logs}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        priorityClassName: system-node-critical
- kind: DaemonSet
  metadata: {name: metrics}
  spec:
    template:
      metadata: {labels: {app: metrics}}
      spec:
        containers: [{resources: {requests: {cpu: 500m}}}]
        priorityClassName: system-node-critical
- kind: DaemonSet
  metadata: {name: driver}
  spec:
    template:
      metadata: {labels: {app: driver}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
        priorityClassName: system-node-critical
        nodeSelector: {gpu: "true"}
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 6
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
- kind: Deployment
  metadata: {name: big}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: big}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 10s, expect: {sizes: {pool: 3}}}
- {at: 5m, expect: {added: 3, running: 6, pending: 1, pendingDaemons: 0}}
