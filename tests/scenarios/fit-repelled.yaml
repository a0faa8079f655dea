# A running pod's anti-affinity keeps newcomers out of its whole zone.
duration: 3m
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 8, memory: 32Gi}, labels: {topology.kubernetes.io/zone: b}}
objects:
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: db}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}}
timeline:
- at: 1m
  apply:
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 1
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{resources: {requests: {cpu: 3}}}]
- {at: 3m, expect: {sizes: {a: 1, b: 1}, pending: 0}}
