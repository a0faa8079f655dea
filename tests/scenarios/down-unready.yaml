# A node stops reporting. Its pod is replaced elsewhere after five minutes, and the node goes twenty minutes after it
# became unneeded.
duration: 32m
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
- {at: 1m, node: {name: pool-1, reachable: false}}
- {at: 8m, expect: {running: 2, added: 1}}
- {at: 25m, expect: {removed: 0}}
- {at: 32m, expect: {nodes: [pool-2, pool-3]}}
