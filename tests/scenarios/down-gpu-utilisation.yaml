# A GPU node is judged by its GPUs alone.
duration: 12m
cloud: {gpuLabel: accelerator}
groups:
- {name: gpu, max: 10, capacity: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}, size: 2, labels: {accelerator: a100}}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [gpu-1]}]}}
- kind: Deployment
  metadata: {name: train}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: train}}
      spec:
        containers: [{resources: {requests: {cpu: 100m, nvidia.com/gpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [gpu-2]}]}}
timeline:
- {at: 12m, expect: {nodes: [gpu-2, home-1], running: 2}}
