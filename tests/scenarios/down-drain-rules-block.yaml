# Each node has a pod that one drain rule protects. The kube-system pod stops blocking when it is an hour old.
duration: 72m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 6}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Pod
  metadata: {name: bare}
  spec:
    containers: [{resources: {requests: {cpu: 1}}}]
    nodeName: pool-1
- kind: Deployment
  metadata: {name: pinned}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: pinned}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-2]}]}}
- kind: Deployment
  metadata: {name: scratch}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: scratch}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        volumes: [{name: scratch, emptyDir: {}}]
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
- kind: Pod
  metadata: {name: custom, ownerReferences: [{apiVersion: example.com/v1, kind: Rollout, name: x, controller: true}]}
  spec:
    containers: [{resources: {requests: {cpu: 1}}}]
    nodeName: pool-5
- kind: Pod
  metadata: {name: orphan, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: x, controller: true}]}
  spec:
    containers: [{resources: {requests: {cpu: 1}}}]
    nodeName: pool-6
timeline:
- {at: 58m, expect: {removed: 0, candidates: []}}
- {at: 72m, expect: {nodes: [home-1, pool-1, pool-2, pool-3, pool-5, pool-6], evictions: 1}}
