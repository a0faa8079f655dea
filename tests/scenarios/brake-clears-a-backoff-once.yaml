# Clearing a backoff has the group tried at once. The request, which stays in place, does not clear the next one.
duration: 20m
flags: [--initial-node-group-backoff-duration=20m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{resources: {requests: {cpu: 3}}}]}
timeline:
- {at: 10s, fail: {pool: stock-out}}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 3m, clearBackoff: [pool]}
- {at: 5m, recover: pool}
- {at: 6m, autoscaler: kill}
- {at: 7m, autoscaler: start}
- {at: 15m, expect: {sizes: {pool: 1}, pending: 1}}
- {at: 15m, clearBackoff: []}
- {at: 20m, expect: {sizes: {pool: 2}, pending: 0}}
