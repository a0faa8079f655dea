# Five empty nodes go two at a time.
duration: 2m
flags: [--scale-down-unneeded-time=1m, --max-scale-down-parallelism=2]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 5}
timeline:
- {at: 1m8s, expect: {removed: 2}}
- {at: 2m, expect: {removed: 5}}
