# As the scheduler goes on refusing these pods on the node that was bought for them, just one more is tried.
duration: 2h
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: licensed}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: licensed}, annotations: {simulate.tidelog/refusal: no licence is free}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 2h, expect: {added: 2, pending: 2}}
