# A call to grow that is lost with its connection is made again. Only a second in a row puts the group in backoff.
duration: 12m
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
- {at: 30s, snag: {call: grow, is: broken}}
- {at: 1m, scale: {deployment/web: 1}}
- {at: 1m25s, expect: {added: 0}}
- {at: 1m45s, expect: {sizes: {spot: 1, on-demand: 0}}}
- {at: 4m, snag: {call: grow, is: broken}}
- {at: 4m, scale: {deployment/web: 2}}
- {at: 4m45s, expect: {sizes: {spot: 2, on-demand: 0}}}
- {at: 8m, snag: {call: grow, is: broken, times: 2}}
- {at: 8m, scale: {deployment/web: 3}}
- {at: 12m, expect: {sizes: {spot: 2, on-demand: 1}, pending: 0}}
