# A DaemonSet is added while the group has no node. The remembered template does not hide its cost.
duration: 16m
flags: [--force-ds]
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
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 12m, expect: {sizes: {pool: 0}}}
- at: 12m
  apply:
    kind: DaemonSet
    metadata: {name: agent}
    spec:
      template:
        metadata: {labels: {app: agent}}
        spec:
          containers: [{resources: {requests: {cpu: 2}}}]
          priorityClassName: system-node-critical
- {at: 13m, scale: {deployment/web: 4}}
- {at: 13m1s, expect: {sizes: {pool: 2}}}
- {at: 16m, expect: {added: 2, pending: 0, pendingDaemons: 0}}
