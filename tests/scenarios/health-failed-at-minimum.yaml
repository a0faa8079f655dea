# A group is out of stock while it is brought up to its minimum. The failed instances count as no room, so the pod
# gets a node elsewhere.
duration: 4m
flags: [--expander=priority, --enforce-node-group-min-size]
groups:
- {name: spot, max: 10, capacity: {cpu: 4, memory: 16Gi}, min: 2, size: 0}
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
- {at: 0s, fail: {spot: stock-out}}
- {at: 1m, scale: {deployment/web: 1}}
- {at: 4m, expect: {sizes: {on-demand: 1}, pending: 0}}
