# A pause stops growth and removal, also after a kill with the log lost, and ends by itself.
duration: 30m
flags: [--scale-down-unneeded-time=1m, --scale-down-delay-after-add=0s]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: tiny, max: 10, capacity: {cpu: 1, memory: 1Gi}, size: 1}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{resources: {requests: {cpu: 3}}}]}
timeline:
- {at: 30s, pause: {for: 20m, reason: upgrade}}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 5m, autoscaler: kill}
- {at: 5m, rewindLog: 1h}
- {at: 6m, autoscaler: start}
- {at: 20m, expect: {sizes: {pool: 1, tiny: 1}, pending: 1}}
- {at: 30m, expect: {sizes: {pool: 2, tiny: 0}, pending: 0}}
