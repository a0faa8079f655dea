# A drain evicts daemons too, but for one that opts out. A mirror pod is left alone.
duration: 12m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: DaemonSet
  metadata: {name: logs}
  spec:
    template:
      metadata: {labels: {app: logs}}
      spec:
        containers: [{resources: {requests: {cpu: 100m}}}]
        priorityClassName: system-node-critical
- kind: DaemonSet
  metadata: {name: cni}
  spec:
    template:
      metadata: {labels: {app: cni}, annotations: {cluster-autoscaler.kubernetes.io/enable-ds-eviction: "false"}}
      spec:
        containers: [{resources: {requests: {cpu: 100m}}}]
        priorityClassName: system-node-critical
- kind: Pod
  metadata: {name: proxy, annotations: {kubernetes.io/config.mirror: x}}
  spec:
    containers: [{resources: {requests: {cpu: 100m}}}]
    nodeName: pool-1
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
- {at: 12m, expect: {nodes: [home-1], evictions: 1, daemonEvictions: 1}}
