# Node selectors and required node affinity pick the group. A preference does not.
duration: 2m
groups:
- {name: gen3, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {generation: "3"}}
- {name: gen5, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {generation: "5"}}
- {name: gen7, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {generation: "7"}}
- {name: bare, max: 10, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: exact}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: exact}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        nodeSelector: {generation: "5"}
- kind: Deployment
  metadata: {name: newer}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: newer}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: generation, operator: Gt, values: ["5"]}]}]
- kind: Deployment
  metadata: {name: older}
  spec:
    replicas: 3
    template:
      metadata: {labels: {app: older}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: generation, operator: Lt, values: ["5"]}]}]
- kind: Deployment
  metadata: {name: neither}
  spec:
    replicas: 4
    template:
      metadata: {labels: {app: neither}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: generation, operator: DoesNotExist}]}]
timeline:
- {at: 2m, expect: {sizes: {gen5: 1, gen7: 2, gen3: 3, bare: 4}, pending: 0}}
