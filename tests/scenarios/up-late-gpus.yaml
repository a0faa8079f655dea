# GPUs become allocatable four minutes after their node is ready. No more nodes are bought meanwhile.
duration: 7m
cloud: {gpuLabel: accelerator}
groups:
- {name: gpu, max: 10, capacity: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 2},
   labels: {accelerator: a100}, gpusAfter: 4m}
objects:
- kind: Deployment
  metadata: {name: train}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: train}}
      spec:
        containers: [{resources: {requests: {cpu: 1, nvidia.com/gpu: 1}}}]
timeline:
- {at: 4m, expect: {added: 2, pending: 4}}
- {at: 7m, expect: {added: 2, pending: 0}}
