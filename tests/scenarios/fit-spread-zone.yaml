# Twelve pods of 2 cores spread over three zones: four each, so two nodes each.
duration: 2m
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: b}}
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: c}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 12
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
        topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
timeline:
- {at: 2m, expect: {sizes: {a: 2, b: 2, c: 2}, pending: 0}}
