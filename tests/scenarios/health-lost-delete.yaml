# A delete times out and takes no effect. The node stays closed while the delete may still land, and goes once the
# cloud works again.
duration: 25m
flags: [--scale-down-unneeded-time=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
timeline:
- {at: 30s, fail: {pool: lost-calls}}
- {at: 1m30s, expect: {closed: [pool-1], removed: 0}}
- {at: 1m30s, recover: pool}
- {at: 25m, expect: {removed: 1}}
