# Five GPUs are allowed, so two nodes of two.
duration: 3m
flags: ["--gpu-total=a100:0:5"]
cloud: {gpuLabel: accelerator}
groups:
- {name: gpu, max: 10, capacity: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 2}, labels: {accelerator: a100}}
objects:
- kind: Deployment
  metadata: {name: train}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: train}}
      spec:
        containers: [{resources: {requests: {cpu: 1, nvidia.com/gpu: 1}}}]
timeline:
- {at: 3m, expect: {sizes: {gpu: 2}, pending: 4}}
