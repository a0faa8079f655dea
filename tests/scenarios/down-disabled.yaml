# Nothing goes while scale-down is off, and an annotated node stays once it is on.
duration: 32m
flags: [--scale-down-enabled=false]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 2}
timeline:
- {at: 0s, node: {name: pool-1, scaleDownDisabled: true}}
- {at: 20m, expect: {removed: 0, candidates: []}}
- {at: 20m, flags: []}
- {at: 32m, expect: {nodes: [pool-1]}}
