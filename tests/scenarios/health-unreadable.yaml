# A group that cannot be read neither grows nor shrinks, and the others go on.
duration: 20m
flags: [--expander=priority]
groups:
- {name: spot, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, taints: ["spot:NoSchedule"]}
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
        tolerations: [{key: spot}]
timeline:
- {at: 30s, fail: {spot: unreadable}}
- {at: 15m, expect: {removed: 0}}
- {at: 15m, scale: {deployment/web: 2}}
- {at: 17m, expect: {sizes: {spot: 1, on-demand: 1}, pending: 0}}
- {at: 17m, recover: spot}
- {at: 18m, scale: {deployment/web: 3}}
- {at: 20m, expect: {sizes: {spot: 2, on-demand: 1}}}
