# Pods go to the room on the existing node, then to that on the node that is booting, and only then is another bought.
duration: 7m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, boot: 3m}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 1m, scale: {deployment/web: 5}}
- {at: 1m1s, expect: {sizes: {pool: 2}}}
- {at: 2m, scale: {deployment/web: 8}}
- {at: 2m30s, expect: {sizes: {pool: 2}}}
- {at: 3m, scale: {deployment/web: 9}}
- {at: 7m, expect: {sizes: {pool: 3}, pending: 0}}
