# Instances run and never join. After 15 minutes they are deleted and the next group is grown.
duration: 18m
flags: [--expander=priority]
groups:
- {name: spot, max: 10, capacity: {cpu: 4, memory: 16Gi}}
- {name: on-demand, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: '{50: [spot], 10: [".*"]}'}
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 30s, fail: {spot: never-joins}}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 15m, expect: {sizes: {spot: 2, on-demand: 0}}}
- {at: 18m, expect: {sizes: {spot: 0, on-demand: 2}, pending: 0}}
