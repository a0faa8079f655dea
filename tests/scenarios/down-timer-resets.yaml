# A node that is needed for a moment starts its ten minutes again, and loses its taint meanwhile.
duration: 18m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 5m, expect: {candidates: [pool-1]}}
- {at: 6m, scale: {deployment/web: 1}}
- {at: 6m30s, expect: {candidates: []}}
- {at: 7m, scale: {deployment/web: 0}}
- {at: 16m50s, expect: {removed: 0}}
- {at: 18m, expect: {removed: 1}}
