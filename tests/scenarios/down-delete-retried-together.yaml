# A delete of two nodes never reaches the provider. That says nothing about either, so they share the next call too.
duration: 9m
flags: [--scale-down-unneeded-time=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2}
timeline:
- {at: 30s, snag: {call: delete, is: unreachable}}
- {at: 9m, expect: {removed: 2}}
