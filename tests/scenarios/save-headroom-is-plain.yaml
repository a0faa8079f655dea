# An idle GPU node is no spare for other pods.
duration: 15m
flags: [--headroom=1]
groups:
- {name: cpu, max: 5, size: 2, capacity: {cpu: 4, memory: 16Gi}}
- {name: gpu, max: 5, size: 1, capacity: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 4}, taints: ["gpu=yes:NoSchedule"]}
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
- {at: 15m, expect: {sizes: {cpu: 2, gpu: 0}}}
