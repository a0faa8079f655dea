# A person cordoned the node. When its removal fails, that cordon stays.
duration: 4m
flags: [--scale-down-unneeded-time=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
timeline:
- {at: 0s, node: {name: pool-1, cordon: true}}
- {at: 30s, fail: {pool: refused-calls}}
- {at: 4m, expect: {closed: [], cordoned: [pool-1]}}
