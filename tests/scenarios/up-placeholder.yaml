# A placeholder pod just above the cutoff keeps a spare node: real pods preempt it, and it buys the next.
duration: 3m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: Deployment
  metadata: {name: spare}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: spare}}
      spec:
        containers: [{resources: {requests: {cpu: 4}}}]
        priority: -1
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 2}}}]
timeline:
- {at: 1m, scale: {deployment/web: 2}}
- {at: 1m10s, expect: {running: 2, sizes: {pool: 2}}}
- {at: 3m, expect: {running: 3, added: 1}}
