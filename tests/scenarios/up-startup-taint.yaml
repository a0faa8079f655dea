# New nodes are unready for 30 seconds and tainted for three minutes. They count as upcoming until then.
duration: 6m
flags: [--startup-taint=cni.example.com/starting]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi},
   readyAfter: 30s, startupTaint: {taint: "cni.example.com/starting:NoSchedule", lasts: 3m}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 3m, expect: {added: 2, pending: 2}}
- {at: 6m, expect: {added: 2, pending: 0}}
