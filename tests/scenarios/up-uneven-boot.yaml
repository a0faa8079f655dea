# Two groups were grown, and the quick one's node is taken by the pods that awaited the slow one. The displaced pods
# fit on that in turn, so nothing more is bought.
duration: 8m
flags: [--expander=priority]
groups:
- {name: slow, max: 1, capacity: {cpu: 4, memory: 16Gi}, boot: 5m}
- {name: quick, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: '{50: [slow], 10: [quick]}'}
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
timeline:
- {at: 8m, expect: {added: 2, pending: 0}}
