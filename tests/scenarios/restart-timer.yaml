# The three minutes that nobody watched do not count toward the unneeded time, and the six before them do.
duration: 14m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
timeline:
- {at: 6m, autoscaler: kill}
- {at: 9m, autoscaler: start}
- {at: 12m50s, expect: {removed: 0}}
- {at: 14m, expect: {removed: 1}}
