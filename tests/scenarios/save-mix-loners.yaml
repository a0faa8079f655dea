# Pods that each need a node are packed first, so that others can fill those nodes.
duration: 3m
groups:
- {name: a, max: 20, capacity: {cpu: 16, memory: 64Gi}, labels: {pool: a}}
- {name: b, max: 20, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 20
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 4}}}]
- kind: Deployment
  metadata: {name: agent}
  spec:
    replicas: 6
    template:
      metadata: {labels: {app: agent}}
      spec:
        nodeSelector: {pool: a}
        affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: agent}}}]}}
        containers: [{resources: {requests: {cpu: 500m}}}]
timeline:
- {at: 1s, expect: {sizes: {a: 6, b: 2}}}
