# The highest priority wins until it is full. A broken ConfigMap leaves the last good one in force, and a new one
# applies at once.
duration: 7m
flags: [--expander=priority]
groups:
- {name: reserved, max: 1, capacity: {cpu: 4, memory: 16Gi}}
- {name: spot, max: 10, capacity: {cpu: 5, memory: 20Gi}}
- {name: on-demand, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: '{50: [reserved], 20: ["^sp"], 10: [".*"]}'}
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 1s, expect: {sizes: {reserved: 1, spot: 1, on-demand: 0}}}
- at: 2m
  apply:
    kind: ConfigMap
    metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
    data: {priorities: '{50: ["("]}'}
- {at: 3m, scale: {deployment/web: 3}}
- {at: 3m1s, expect: {sizes: {spot: 2, on-demand: 0}}}
- at: 4m
  apply:
    kind: ConfigMap
    metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
    data: {priorities: '{50: [on-demand]}'}
- {at: 5m, scale: {deployment/web: 4}}
- {at: 7m, expect: {sizes: {reserved: 1, spot: 2, on-demand: 1}, pending: 0}}
