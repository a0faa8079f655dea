# With --scale-down-unready-enabled=false, an unready node stays.
duration: 1h
flags: [--scale-down-unready-enabled=false]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: home, max: 1, capacity: {cpu: 32, memory: 128Gi}, size: 1, unmanaged: true}
timeline:
- {at: 0s, node: {name: pool-1, reachable: false}}
- {at: 1h, expect: {removed: 0}}
