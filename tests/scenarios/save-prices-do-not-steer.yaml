# With no expander, a cheaper group of larger nodes does not win.
duration: 2m
groups:
- {name: on-demand, max: 10, capacity: {cpu: 4, memory: 16Gi}, price: 0.20}
- {name: spot, max: 10, capacity: {cpu: 8, memory: 32Gi}, price: 0.06}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 2m, expect: {sizes: {on-demand: 1, spot: 0}}}
