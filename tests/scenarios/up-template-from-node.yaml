# The provider has no template, so the group's node serves as one. Its status taint is not copied.
duration: 4m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, noTemplate: true}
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
- {at: 1m, node: {name: pool-1, taint: "status-taint.cluster-autoscaler.kubernetes.io/draining:NoSchedule"}}
- {at: 2m, scale: {deployment/web: 3}}
- {at: 4m, expect: {sizes: {pool: 3}, pending: 0}}
