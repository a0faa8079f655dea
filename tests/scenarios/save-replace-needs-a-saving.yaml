# Five percent is not worth an eviction, and no saving moves a pod that must stay.
duration: 1h
flags: [--consolidate, --expander=cheapest]
groups:
- {name: a, max: 2, size: 1, capacity: {cpu: 4, memory: 16Gi}, price: 0.20}
- {name: b, max: 2, capacity: {cpu: 4, memory: 16Gi}, price: 0.19}
- {name: dear, max: 1, size: 1, capacity: {cpu: 4, memory: 16Gi}, price: 2, labels: {pool: dear}}
objects:
- kind: Pod
  metadata: {name: bare}
  spec: {nodeName: dear-1, containers: [{resources: {requests: {cpu: 3}}}]}
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 1h, expect: {added: 0, evictions: 0}}
