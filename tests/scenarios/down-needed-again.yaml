# A pod turns up while an empty node is closed for deletion. The node is opened for it, and nothing is bought.
duration: 3m
flags: [--scale-down-unneeded-time=1m, --node-delete-delay-after-taint=30s]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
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
- {at: 1m15s, expect: {closed: [pool-1]}}
- {at: 1m15s, scale: {deployment/web: 1}}
- {at: 3m, expect: {added: 0, removed: 0, running: 1, cordoned: []}}
