# A pod preempts on a node which then dies, so its victim never ends. It gets a new node.
duration: 6m
groups:
- {name: pool, max: 1, size: 1, capacity: {cpu: 4, memory: 16Gi}}
- {name: spare, max: 1, capacity: {cpu: 4, memory: 16Gi}, taints: ["spare=yes:NoSchedule"]}
objects:
- {kind: PriorityClass, metadata: {name: high}, value: 100}
- kind: Deployment
  metadata: {name: batch}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: batch}, annotations: {simulate.tidelog/stop: 30s}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        priorityClassName: high
        tolerations: [{key: spare, operator: Exists}]
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 1m, scale: {deployment/web: 1}}
- {at: 1m10s, node: {name: pool-1, reachable: false}}
- {at: 6m, expect: {sizes: {spare: 1}, preemptions: 1}}
