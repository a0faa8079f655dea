# A gap longer than the unneeded time starts it afresh.
duration: 41m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
timeline:
- {at: 9m, autoscaler: kill}
- {at: 30m, autoscaler: start}
- {at: 39m50s, expect: {removed: 0}}
- {at: 41m, expect: {removed: 1}}
