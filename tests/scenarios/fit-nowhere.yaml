# A pod that fits no group buys nothing, and each group gives its reason once.
duration: 30m
groups:
- {name: small, max: 10, capacity: {cpu: 2, memory: 8Gi}}
- {name: tainted, max: 10, capacity: {cpu: 16, memory: 64Gi}, taints: ["team=ml:NoSchedule"]}
- {name: full, max: 0, capacity: {cpu: 16, memory: 64Gi}}
- {name: unknown, max: 10, capacity: {cpu: 16, memory: 64Gi}, noTemplate: true}
objects:
- kind: Deployment
  metadata: {name: big}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: big}}
      spec:
        containers: [{resources: {requests: {cpu: 6}}}]
timeline:
- {at: 30m, expect: {added: 0, pending: 2}}
