# Priority leaves the two spot groups, and least-nodes picks between them.
duration: 2m
flags: ["--expander=priority,least-nodes"]
groups:
- {name: spot-small, max: 10, capacity: {cpu: 4, memory: 16Gi}}
- {name: spot-large, max: 10, capacity: {cpu: 16, memory: 64Gi}}
- {name: on-demand, max: 10, capacity: {cpu: 64, memory: 256Gi}}
objects:
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: '{50: [spot], 10: [".*"]}'}
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 2m, expect: {sizes: {spot-small: 0, spot-large: 2, on-demand: 0}}}
