# A group stops at its maximum and goes on when that is raised. Another is brought up to its minimum.
duration: 6m
flags: [--enforce-node-group-min-size]
groups:
- {name: pool, max: 2, capacity: {cpu: 4, memory: 16Gi}}
- {name: system, max: 10, capacity: {cpu: 4, memory: 16Gi}, min: 2, size: 0, taints: ["system:NoSchedule"]}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 2m, expect: {sizes: {pool: 2, system: 2}, pending: 2}}
- {at: 3m, group: {name: pool, max: 5, capacity: {cpu: 4, memory: 16Gi}}}
- {at: 6m, expect: {sizes: {pool: 4}, pending: 0}}
