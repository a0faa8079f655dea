# A delete that cannot be settled, as its group cannot be read, cools down no other group.
duration: 30m
flags: [--scale-down-delay-after-delete=10s]
groups:
- {name: a, size: 1, max: 2, capacity: {cpu: 4, memory: 16Gi}}
- {name: b, size: 2, max: 2, capacity: {cpu: 4, memory: 16Gi}, options: {scaleDownUnneededTime: 20m}}
timeline:
- {at: 9m, fail: {a: lost-calls}}
- {at: 10m25s, fail: {a: unreadable}}
- {at: 30m, expect: {sizes: {b: 0}}}
