# Memory, extended resources, huge pages and the pod count each decide how many nodes are needed.
duration: 2m
groups:
- {name: memory, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: memory}}
- {name: fpga, max: 10, capacity: {cpu: 4, memory: 16Gi, example.com/fpga: 2}}
- {name: huge, max: 10, capacity: {cpu: 4, memory: 16Gi, hugepages-2Mi: 1Gi}}
- {name: few, max: 10, capacity: {cpu: 4, memory: 16Gi, pods: 3}, labels: {pool: few}}
objects:
- kind: Deployment
  metadata: {name: cache}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: cache}}
      spec:
        containers: [{resources: {requests: {cpu: 100m, memory: 9Gi}}}]
        nodeSelector: {pool: memory}
- kind: Deployment
  metadata: {name: codec}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: codec}}
      spec:
        containers: [{resources: {requests: {cpu: 100m, example.com/fpga: 1}}}]
- kind: Deployment
  metadata: {name: router}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: router}}
      spec:
        containers: [{resources: {requests: {cpu: 100m, hugepages-2Mi: 512Mi}}}]
- kind: Deployment
  metadata: {name: tiny}
  spec:
    replicas: 10
    template:
      metadata: {labels: {app: tiny}}
      spec:
        containers: [{resources: {requests: {cpu: 10m}}}]
        nodeSelector: {pool: few}
timeline:
- {at: 2m, expect: {sizes: {memory: 3, fpga: 2, huge: 2, few: 4}, pending: 0}}
