# A delay-deletion annotation holds the delete until it is lifted, or for two minutes.
duration: 4m
flags: [--scale-down-unneeded-time=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2}
timeline:
- {at: 0s, node: {name: pool-1, delayDeletion: true}}
- {at: 0s, node: {name: pool-2, delayDeletion: true}}
- {at: 2m, expect: {removed: 0}}
- {at: 2m, node: {name: pool-1, delayDeletion: false}}
- {at: 2m30s, expect: {removed: 1}}
- {at: 4m, expect: {removed: 2}}
