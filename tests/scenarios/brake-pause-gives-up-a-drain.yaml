# A pause of one group's scale-down opens the node that was closed. The group still grows, and the other still shrinks.
duration: 20m
flags: [--scale-down-unneeded-time=1m, --scale-down-delay-after-add=0s, --node-delete-delay-after-taint=30s]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: tiny, max: 10, capacity: {cpu: 1, memory: 1Gi}, size: 1}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{resources: {requests: {cpu: 3}}}]}
timeline:
- {at: 1m10s, expect: {closed: [pool-1, tiny-1]}}
- {at: 1m10s, pause: {for: 24h, scaleDown: true, group: pool}}
- {at: 4m, expect: {sizes: {pool: 1, tiny: 0}, closed: [], cordoned: []}}
- {at: 5m, scale: {deployment/web: 2}}
- {at: 8m, scale: {deployment/web: 0}}
- {at: 15m, expect: {sizes: {pool: 2}}}
- {at: 15m, resume: {}}
- {at: 20m, expect: {sizes: {pool: 0}}}
