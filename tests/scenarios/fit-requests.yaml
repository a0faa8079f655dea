# Each workload has four pods of 1 core in its container, and a group of its own. An init container of 3 cores makes
# that one pod a node; a sidecar, overhead or a pod-level request makes it 2 cores and so two a node.
duration: 2m
groups:
- {name: init, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: init}}
- {name: sidecar, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: sidecar}}
- {name: overhead, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: overhead}}
- {name: pod-level, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: pod-level}}
- {name: plain, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: plain}}
objects:
- kind: Deployment
  metadata: {name: init}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: init}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        nodeSelector: {pool: init}
        initContainers: [{resources: {requests: {cpu: 3}}}]
- kind: Deployment
  metadata: {name: sidecar}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: sidecar}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        nodeSelector: {pool: sidecar}
        initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 1}}}]
- kind: Deployment
  metadata: {name: overhead}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: overhead}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        nodeSelector: {pool: overhead}
        overhead: {cpu: 1}
- kind: Deployment
  metadata: {name: pod-level}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: pod-level}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        nodeSelector: {pool: pod-level}
        resources: {requests: {cpu: 2}}
- kind: Deployment
  metadata: {name: plain}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: plain}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        nodeSelector: {pool: plain}
timeline:
- {at: 2m, expect: {sizes: {init: 4, sidecar: 2, overhead: 2, pod-level: 2, plain: 1}, pending: 0}}
