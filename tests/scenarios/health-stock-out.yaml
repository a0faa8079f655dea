# Spot instances fail five seconds after their launch. The next group is grown as soon as that is read, and the failed
# instances are deleted.
duration: 3m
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
- {at: 30s, fail: {spot: stock-out}}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 1m8s, expect: {sizes: {spot: 0, on-demand: 2}}}
- {at: 3m, expect: {pending: 0}}
