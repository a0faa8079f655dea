# The pod moves once, to its successor and not to the spare node.
duration: 4h
flags: [--consolidate, --expander=cheapest, '--headroom=1:dear']
groups:
- {name: dear, max: 5, size: 2, capacity: {cpu: 4, memory: 16Gi}, price: 1}
- {name: cheap, max: 5, capacity: {cpu: 4, memory: 16Gi}, price: 0.2}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 4}}}]
timeline:
- {at: 4h, expect: {sizes: {dear: 1, cheap: 1}, evictions: 1, added: 1}}
