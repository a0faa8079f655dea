# Six pods spread over three zones of two nodes each. Each zone keeps one node, and no pod is left pending.
duration: 1h
flags: [--max-drain-parallelism=3]
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2, labels: {topology.kubernetes.io/zone: b}}
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2, labels: {topology.kubernetes.io/zone: c}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 6
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
timeline:
- {at: 1h, expect: {sizes: {a: 1, b: 1, c: 1}, added: 0, running: 6, evictions: 3}}
