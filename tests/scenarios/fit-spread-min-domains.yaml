# minDomains asks for three zones, of which two have no node yet.
duration: 2m
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: b}}
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: c}}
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
          minDomains: 3
timeline:
- {at: 2m, expect: {sizes: {a: 1, b: 1, c: 1}, pending: 0}}
