# A node registers and never becomes ready. The pod is served by the next group, and the node goes as unready.
duration: 45m
flags: [--expander=priority]
groups:
- {name: spot, max: 10, capacity: {cpu: 4, memory: 16Gi}, readyAfter: 100h}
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
- {at: 1m, scale: {deployment/web: 1}}
- {at: 15m, expect: {sizes: {spot: 1, on-demand: 0}}}
- {at: 20m, expect: {pending: 0}}
- {at: 45m, expect: {sizes: {spot: 0, on-demand: 1}}}
