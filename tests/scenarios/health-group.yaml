# Four of a group's five nodes are unready. The cluster is healthy, and another group is grown.
duration: 3m
flags: [--expander=priority]
groups:
- {name: spot, max: 10, capacity: {cpu: 4, memory: 16Gi}, min: 5}
- {name: on-demand, max: 10, capacity: {cpu: 4, memory: 16Gi}}
- {name: home, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 6, unmanaged: true, taints: ["home:NoSchedule"]}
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
- {at: 30s, node: {name: spot-1, reachable: false}}
- {at: 30s, node: {name: spot-2, reachable: false}}
- {at: 30s, node: {name: spot-3, reachable: false}}
- {at: 30s, node: {name: spot-4, reachable: false}}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 3m, expect: {sizes: {spot: 5, on-demand: 1}, pending: 0}}
