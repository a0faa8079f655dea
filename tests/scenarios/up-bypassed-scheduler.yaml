# The pods of a bypassed scheduler count before it has refused them. Those of another do not.
duration: 3m
flags: [--bypassed-scheduler-names=gang]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: gang}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: gang}, annotations: {simulate.tidelog/unmarked: "true"}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        schedulerName: gang
- kind: Deployment
  metadata: {name: other}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: other}, annotations: {simulate.tidelog/unmarked: "true"}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        schedulerName: other
timeline:
- {at: 3m, expect: {added: 2, pending: 1}}
