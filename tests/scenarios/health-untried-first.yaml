# Two preferred groups each take 15 minutes to fail. By then the first is out of backoff, but the untried third comes
# before it.
duration: 34m
flags: [--expander=priority]
groups:
- {name: spot-a, max: 10, capacity: {cpu: 4, memory: 16Gi}}
- {name: spot-b, max: 10, capacity: {cpu: 4, memory: 16Gi}}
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
- {at: 0s, fail: {spot-a: never-joins, spot-b: never-joins}}
- {at: 1m, scale: {deployment/web: 1}}
- {at: 34m, expect: {sizes: {spot-a: 0, spot-b: 0, on-demand: 1}, pending: 0}}
