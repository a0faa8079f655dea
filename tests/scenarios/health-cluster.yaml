# Four of six nodes are unready, so nothing is bought or removed until they are back.
duration: 42m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 6}
- {name: other, max: 10, capacity: {cpu: 4, memory: 16Gi}, labels: {pool: other}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        nodeSelector: {pool: other}
timeline:
- {at: 30s, node: {name: pool-1, reachable: false}}
- {at: 30s, node: {name: pool-2, reachable: false}}
- {at: 30s, node: {name: pool-3, reachable: false}}
- {at: 30s, node: {name: pool-4, reachable: false}}
- {at: 1m, scale: {deployment/web: 1}}
- {at: 40m, expect: {added: 0, removed: 0}}
- {at: 40m, node: {name: pool-1, reachable: true}}
- {at: 40m, node: {name: pool-2, reachable: true}}
- {at: 40m, node: {name: pool-3, reachable: true}}
- {at: 40m, node: {name: pool-4, reachable: true}}
- {at: 42m, expect: {added: 1, removed: 0, pending: 0}}
