# Four replicas that each want a zone of their own, in three zones: the fourth buys nothing.
duration: 5m
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: b}}
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: c}}
objects:
- kind: Deployment
  metadata: {name: etcd}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: etcd}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: etcd}}}
timeline:
- {at: 5m, expect: {sizes: {a: 1, b: 1, c: 1}, running: 3, pending: 1}}
