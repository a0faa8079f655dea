# The provider says 8 cores and real nodes have 4. The first nodes correct that: the small pods get the rest, and a
# pod of 6 cores buys nothing.
duration: 8m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, templateCapacity: {cpu: 8}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 30s, expect: {sizes: {pool: 2}}}
- {at: 1m10s, expect: {sizes: {pool: 4}}}
- {at: 5m, expect: {pending: 0}}
- at: 5m
  apply:
    kind: Deployment
    metadata: {name: big}
    spec:
      replicas: 1
      template:
        metadata: {labels: {app: big}}
        spec:
          containers: [{resources: {requests: {cpu: 6}}}]
- {at: 8m, expect: {added: 4, pending: 1}}
