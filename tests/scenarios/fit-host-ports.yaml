# Pods that want the same host port need a node each. The same number over UDP shares those nodes.
duration: 2m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: Deployment
  metadata: {name: tcp}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: tcp}}
      spec:
        containers: [{ports: [{containerPort: 53, hostPort: 53}], resources: {requests: {cpu: 100m}}}]
- kind: Deployment
  metadata: {name: udp}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: udp}}
      spec:
        containers: [{ports: [{containerPort: 53, hostPort: 53, protocol: UDP}], resources: {requests: {cpu: 100m}}}]
timeline:
- {at: 2m, expect: {sizes: {pool: 3}, pending: 0}}
