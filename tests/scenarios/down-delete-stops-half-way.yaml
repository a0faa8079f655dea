# A delete of two nodes times out, and only one of them goes. That one is removed, and the other is given up.
duration: 2m30s
flags: [--scale-down-unneeded-time=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2}
timeline:
- {at: 30s, snag: {call: delete, is: lost}}
- {at: 1m15s, reclaim: {pool: 1}}
- {at: 2m30s, expect: {closed: [pool-2]}}
