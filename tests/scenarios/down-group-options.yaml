# A group's own threshold and unneeded time outrank the flags.
duration: 12m
groups:
- {name: quick, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, options: {scaleDownUnneededTime: 2m}}
- {name: eager, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, options: {scaleDownUtilizationThreshold: 0.8}}
- {name: plain, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: a}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: a}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [eager-1]}]}}
- kind: Deployment
  metadata: {name: b}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: b}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [plain-1]}]}}
timeline:
- {at: 3m, expect: {sizes: {quick: 0, eager: 1, plain: 1}}}
- {at: 12m, expect: {sizes: {eager: 0, plain: 1}, running: 2}}
