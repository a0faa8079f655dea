# Removal stops at the cluster's minimum of cores.
duration: 15m
flags: ["--cores-total=10:100"]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 5}
timeline:
- {at: 15m, expect: {sizes: {pool: 3}}}
