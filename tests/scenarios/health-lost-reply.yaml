# A call to grow takes effect and times out. A read shows that it landed, and nothing is bought twice.
duration: 5m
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
- {at: 30s, fail: {spot: lost-replies}}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 5m, expect: {sizes: {spot: 2, on-demand: 0}, pending: 0}}
