# The cloud refuses to grow a group. The next is grown in the same second.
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
- {at: 30s, fail: {spot: refused-calls}}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 1m1s, expect: {sizes: {spot: 0, on-demand: 2}}}
- {at: 3m, expect: {pending: 0}}
