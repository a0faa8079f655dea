# The cheaper of two equal groups wins until it is full. A group without a price is never chosen.
duration: 2m
flags: [--expander=price]
cloud: {podPrices: {core: 0.03, gib: 0.004}}
groups:
- {name: on-demand, max: 10, capacity: {cpu: 4, memory: 16Gi}, price: 0.20}
- {name: spot, max: 2, capacity: {cpu: 4, memory: 16Gi}, price: 0.06}
- {name: unpriced, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 2m, expect: {sizes: {spot: 2, on-demand: 1, unpriced: 0}}}
