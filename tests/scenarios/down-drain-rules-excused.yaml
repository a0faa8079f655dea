# Annotations, a memory-backed volume and a budget each excuse a pod that would block.
duration: 15m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 4}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Pod
  metadata: {name: bare, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}
  spec:
    containers: [{resources: {requests: {cpu: 1}}}]
    nodeName: pool-1
- kind: Deployment
  metadata: {name: scratch}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: scratch}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: scratch}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        volumes: [{name: scratch, emptyDir: {}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-2]}]}}
- kind: Deployment
  metadata: {name: tmpfs}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: tmpfs}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        volumes: [{name: tmp, emptyDir: {medium: Memory}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-3]}]}}
- kind: Deployment
  metadata: {name: dns, namespace: kube-system}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: dns}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-4]}]}}
- kind: PodDisruptionBudget
  metadata: {name: dns, namespace: kube-system}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: dns}}}
timeline:
- {at: 15m, expect: {nodes: [home-1], evictions: 4, running: 3}}
