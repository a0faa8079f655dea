# The autoscaler is killed before its call to grow has reached the cloud, and is back before that lands. Nothing is
# bought twice.
duration: 5m
cloud: {latency: 4s}
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, readyAfter: 20s}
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
- {at: 1m, scale: {deployment/web: 2}}
- {at: 1m500ms, autoscaler: kill}
- {at: 1m600ms, autoscaler: start}
- {at: 5m, expect: {added: 2, running: 2}}
