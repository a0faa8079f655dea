# Empty nodes go after ten minutes, down to the group's minimum.
duration: 11m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, min: 1, size: 3}
timeline:
- {at: 9m59s, expect: {removed: 0}}
- {at: 11m, expect: {sizes: {pool: 1}, candidates: [], closed: []}}
