# Pods fall back on a stock-out, and return when there is stock again.
duration: 90m
flags: [--consolidate, --expander=priority]
groups:
- {name: regular, max: 2, capacity: {cpu: 4, memory: 16Gi}}
- {name: spot, max: 2, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: "{50: [spot], 10: [regular]}"}
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 0s, fail: {spot: stock-out}}
- {at: 1s, scale: {deployment/web: 1}}
- {at: 30m, expect: {sizes: {regular: 1, spot: 0}, evictions: 0, pending: 0}}
- {at: 30m, recover: spot}
- {at: 90m, expect: {sizes: {regular: 0, spot: 1}, evictions: 1, pending: 0}}
