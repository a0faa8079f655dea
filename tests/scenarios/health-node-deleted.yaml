# Someone deletes a Node whose instance runs on. It is not waited for: its pod gets a new node, and the instance is
# deleted after 15 minutes.
duration: 18m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 1m, delete: node/pool-1}
- {at: 4m, expect: {running: 2, added: 1}}
- {at: 18m, expect: {sizes: {pool: 2}, removed: 1}}
