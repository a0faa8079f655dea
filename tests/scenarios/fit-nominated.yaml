# An urgent pod preempts. It is nominated and buys nothing; the one new node is for the pod that it displaced.
duration: 3m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- {kind: PriorityClass, metadata: {name: urgent}, value: 1000}
- kind: Deployment
  metadata: {name: batch}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: batch}, annotations: {simulate.tidelog/stop: 25s}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- at: 1m
  apply:
    kind: Deployment
    metadata: {name: api}
    spec:
      replicas: 1
      template:
        metadata: {labels: {app: api}}
        spec:
          containers: [{resources: {requests: {cpu: 3}}}]
          priorityClassName: urgent
- {at: 3m, expect: {sizes: {pool: 2}, preemptions: 1, running: 2}}
