# After a delete, the next waits five minutes.
duration: 7m
flags: [--scale-down-unneeded-time=1m, --scale-down-delay-after-delete=5m]
groups:
- {name: a, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: b, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, options: {scaleDownUnneededTime: 2m}}
timeline:
- {at: 6m, expect: {removed: 1}}
- {at: 7m, expect: {removed: 2}}
