# A kube-system pod marked not safe to evict blocks however old it is.
duration: 2h
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: vault, namespace: kube-system}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: vault}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
timeline:
- {at: 2h, expect: {removed: 0}}
