# A StatefulSet's pod is made again only once the old one is gone. The node that it is to move to is kept for it, and
# nothing is bought.
duration: 30m
groups:
- {name: old, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, options: {scaleDownUnneededTime: 1m}}
- {name: new, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: StatefulSet
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: db}, annotations: {simulate.tidelog/stop: 25s}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [old-1]}]}}
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [new-1]}]}}
timeline:
- {at: 30m, expect: {removed: 1, added: 0, running: 2, evictions: 1}}
