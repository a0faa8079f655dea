# A call to grow times out and takes no effect. Once that is settled, the next group is grown.
duration: 8m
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
- {at: 30s, fail: {spot: lost-calls}}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 1m5s, expect: {added: 0}}
- {at: 8m, expect: {sizes: {spot: 0, on-demand: 2}, pending: 0}}
