# Equal groups take turns by chance, and the same seed gives the same turns.
duration: 8m
flags: [--expander=random]
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: a}}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: b}}
- {name: c, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {topology.kubernetes.io/zone: c}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 1m, scale: {deployment/web: 1}}
- {at: 2m, scale: {deployment/web: 2}}
- {at: 3m, scale: {deployment/web: 3}}
- {at: 4m, scale: {deployment/web: 4}}
- {at: 5m, scale: {deployment/web: 5}}
- {at: 6m, scale: {deployment/web: 6}}
- {at: 8m, expect: {added: 6, pending: 0}}
