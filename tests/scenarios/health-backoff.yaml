# The only group fails at 0, 5, 15, 35 and 65 minutes: its backoff doubles up to 30 minutes, and outlives a kill. The
# try at 95 minutes works.
duration: 100m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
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
- {at: 0s, fail: {pool: stock-out}}
- {at: 0s, scale: {deployment/web: 1}}
- {at: 4m, expect: {added: 1}}
- {at: 14m, expect: {added: 2}}
- {at: 20m, autoscaler: kill}
- {at: 21m, autoscaler: start}
- {at: 34m, expect: {added: 3}}
- {at: 64m, expect: {added: 4}}
- {at: 70m, recover: pool}
- {at: 94m, expect: {added: 5, pending: 1}}
- {at: 100m, expect: {added: 6, pending: 0}}
