# The cluster's minimum spares one node. A zero-or-max group that cannot go as a whole does not use that up.
duration: 15m
flags: ["--cores-total=8:100"]
groups:
- {name: batch, max: 2, size: 2, capacity: {cpu: 4, memory: 16Gi}, options: {zeroOrMaxNodeScaling: true}}
- {name: pool, max: 2, size: 1, capacity: {cpu: 4, memory: 16Gi}}
timeline:
- {at: 15m, expect: {sizes: {batch: 2, pool: 0}}}
