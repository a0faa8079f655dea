# Pods that were moved now could take the room that a new GPU node has for a pod which waits for the driver.
duration: 8m
flags: [--scale-down-unneeded-time=2m, --scale-down-delay-after-add=0s]
cloud: {gpuLabel: accelerator}
groups:
- {name: pool, max: 2, size: 2, capacity: {cpu: 4, memory: 16Gi}}
- {name: gpu, max: 3, capacity: {cpu: 8, memory: 16Gi, nvidia.com/gpu: 1}, labels: {accelerator: a100}, gpusAfter: 4m}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
- kind: Deployment
  metadata: {name: train}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: train}}
      spec:
        containers: [{resources: {requests: {cpu: 8, nvidia.com/gpu: 1}}}]
timeline:
- {at: 4m, expect: {evictions: 0, pending: 1}}
- {at: 8m, expect: {sizes: {pool: 1, gpu: 1}, added: 1, pending: 0}}
