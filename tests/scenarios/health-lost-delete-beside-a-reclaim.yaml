# A delete is lost, and just then the cloud takes back another instance. The lower target is no proof that ours went.
duration: 20m
groups:
- {name: pool, max: 3, size: 2, capacity: {cpu: 4, memory: 16Gi}}
timeline:
- {at: 1s, node: {name: pool-1, scaleDownDisabled: true}}
- {at: 9m, fail: {pool: lost-calls}}
- {at: 10m7s, reclaim: {pool: 1}}
- {at: 10m30s, recover: pool}
- {at: 14m, expect: {nodes: [pool-2], closed: []}}
