# The provider says 8 cores and real nodes have 4. That is remembered at size zero and across a kill, so four pods of
# 3 cores get four nodes at once.
duration: 17m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, templateCapacity: {cpu: 8}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 12m, expect: {sizes: {pool: 0}}}
- {at: 13m, autoscaler: kill}
- {at: 14m, autoscaler: start}
- {at: 15m, scale: {deployment/web: 4}}
- {at: 15m1s, expect: {sizes: {pool: 4}}}
- {at: 17m, expect: {added: 4, pending: 0}}
