# The autoscaler is killed while the new nodes are not ready yet. Nothing is bought twice.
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
- {at: 2m5s, autoscaler: kill}
- {at: 2m10s, autoscaler: start}
- {at: 5m, expect: {added: 2, running: 2}}
