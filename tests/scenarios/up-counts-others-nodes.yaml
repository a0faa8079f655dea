# Nodes that someone else asked for count as upcoming.
duration: 5m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, boot: 3m}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 1m, resize: {pool: 3}}
- {at: 1m30s, scale: {deployment/web: 3}}
- {at: 5m, expect: {added: 0, pending: 0}}
