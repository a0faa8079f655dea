# The scheduler refuses pods for a reason that tidelog does not know. At most one node is bought to find out, and it
# is not bought over and over.
duration: 2h
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, min: 1}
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
- {at: 2h, expect: {added: 1, pending: 2}}
