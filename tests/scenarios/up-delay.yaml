# Pods wait for the flag's delay, or for their own if that is longer.
duration: 6m2s
flags: [--new-pod-scale-up-delay=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
timeline:
- at: 1m
  apply:
  - kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 1
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{resources: {requests: {cpu: 3}}}]
  - kind: Deployment
    metadata: {name: patient}
    spec:
      replicas: 1
      template:
        metadata: {labels: {app: patient}, annotations: {cluster-autoscaler.kubernetes.io/pod-scale-up-delay: 5m}}
        spec:
          containers: [{resources: {requests: {cpu: 3}}}]
- {at: 1m59s, expect: {added: 0}}
- {at: 2m2s, expect: {added: 1}}
- {at: 5m59s, expect: {added: 1}}
- {at: 6m2s, expect: {added: 2}}
