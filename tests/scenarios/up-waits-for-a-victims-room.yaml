# A preemption frees more than its preemptor needs. The pod that fits in the rest waits for it, and buys no node.
duration: 3m
groups:
- {name: pool, max: 3, size: 1, capacity: {cpu: 4, memory: 16Gi}}
objects:
- {kind: PriorityClass, metadata: {name: high}, value: 100}
- kind: Pod
  metadata: {name: batch, annotations: {simulate.tidelog/stop: 20s}}
  spec: {containers: [{resources: {requests: {cpu: 4}}}]}
timeline:
- at: 1m
  apply: {kind: Pod, metadata: {name: urgent}, spec: {priorityClassName: high, containers: [{resources: {requests: {cpu: 1}}}]}}
- at: 1m1s
  apply: {kind: Pod, metadata: {name: web}, spec: {containers: [{resources: {requests: {cpu: 2}}}]}}
- {at: 3m, expect: {added: 0, running: 2, preemptions: 1}}
