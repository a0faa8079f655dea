# The autoscaler is killed when the cloud has taken the delete, and the node is still there. The node goes once, and
# under no pod.
duration: 15m
flags: [--scale-down-unneeded-time=1m, --node-delete-delay-after-taint=20s]
cloud: {latency: 4s}
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}, annotations: {simulate.tidelog/stop: 20s}}
      spec:
        containers: [{resources: {requests: {cpu: 1}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [pool-1]}]}}
timeline:
- {at: 1m55s, expect: {closed: [pool-1], removed: 1}}
- {at: 1m55s, autoscaler: kill}
- {at: 1m56s, autoscaler: start}
- {at: 15m, expect: {nodes: [home-1], removed: 1, added: 0, running: 2}}
