# One zone cannot grow, so the others may get only one pod ahead of it. Nodes beyond that would stay empty.
duration: 5m
groups:
- {name: a, max: 1, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: b}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
timeline:
- {at: 5m, expect: {sizes: {a: 1, b: 2}, running: 3, pending: 5}}
