# The cloud refuses a delete of two nodes. Either may be the cause, so each is tried again in a call of its own.
duration: 9m
flags: [--scale-down-unneeded-time=1m]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2}
timeline:
- {at: 30s, snag: {call: delete, is: refused}}
- {at: 9m, expect: {removed: 2}}
