# Pods that must be in the database's zone get nodes there, though the other zone would waste less. A pod that must
# share its full node gets nothing.
duration: 3m
groups:
- {name: a, max: 10, capacity: {cpu: 3, memory: 12Gi}, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, labels: {topology.kubernetes.io/zone: b}}
objects:
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: db}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- at: 1m
  apply:
  - kind: Deployment
    metadata: {name: api}
    spec:
      replicas: 2
      template:
        metadata: {labels: {app: api}}
        spec:
          containers: [{resources: {requests: {cpu: 3}}}]
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: db}}}
  - kind: Deployment
    metadata: {name: backup}
    spec:
      replicas: 1
      template:
        metadata: {labels: {app: backup}}
        spec:
          containers: [{resources: {requests: {cpu: 2}}}]
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
- {at: 3m, expect: {sizes: {a: 0, b: 3}, pending: 1}}
