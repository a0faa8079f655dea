# The first two instances boot and the next two fail. The good ones are kept, and only the rest is bought elsewhere.
duration: 4m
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
- {at: 1m, scale: {deployment/web: 2}}
- {at: 1m10s, fail: {spot: stock-out}}
- {at: 1m20s, scale: {deployment/web: 4}}
- {at: 4m, expect: {sizes: {spot: 2, on-demand: 2}, pending: 0}}
