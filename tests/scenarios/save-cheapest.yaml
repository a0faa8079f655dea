# By price, with no prices for pods. A GPU node is bought only for a GPU pod, however cheap, and a group without a price
# comes last.
duration: 6m
flags: [--expander=cheapest]
groups:
- {name: on-demand, max: 1, capacity: {cpu: 4, memory: 16Gi}, price: 0.20}
- {name: spot, max: 2, capacity: {cpu: 4, memory: 16Gi}, price: 0.06}
- {name: gpu, max: 10, capacity: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}, price: 0.05}
- {name: unpriced, max: 1, capacity: {cpu: 4, memory: 16Gi}}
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
- {at: 2m, expect: {sizes: {spot: 2, on-demand: 1, gpu: 0, unpriced: 0}}}
- {at: 2m, scale: {deployment/web: 4}}
- {at: 4m, expect: {sizes: {gpu: 0, unpriced: 1}}}
- {at: 4m, scale: {deployment/web: 5}}
- {at: 6m, expect: {sizes: {gpu: 1}, pending: 0}}
