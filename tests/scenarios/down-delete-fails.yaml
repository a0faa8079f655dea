# The cloud refuses a delete. Since a delete can fail half-way, the node stays closed for two minutes. It is then
# opened, and retried later.
duration: 9m
flags: [--scale-down-unneeded-time=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
timeline:
- {at: 30s, fail: {pool: refused-calls}}
- {at: 2m, expect: {closed: [pool-1]}}
- {at: 2m, recover: pool}
- {at: 4m, expect: {removed: 0, closed: [], cordoned: []}}
- {at: 9m, expect: {removed: 1}}
