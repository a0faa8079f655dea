# The one node bought for a disputed pod is out of stock. That does not use up its try.
duration: 10m
flags: ["--expander=least-waste"]
groups:
- {name: a, size: 1, min: 1, max: 5, capacity: {cpu: 4, memory: 16Gi}}
- {name: b, max: 5, capacity: {cpu: 8, memory: 32Gi}}
objects:
- {kind: PriorityClass, metadata: {name: low}, value: -100}
- {kind: PriorityClass, metadata: {name: polite}, value: 10, preemptionPolicy: Never}
- kind: Deployment
  metadata: {name: filler}
  spec: {replicas: 1, template: {spec: {priorityClassName: low, containers: [{resources: {requests: {cpu: 3}}}]}}}
- kind: Deployment
  metadata: {name: web}
  spec: {replicas: 0, template: {spec: {priorityClassName: polite, preemptionPolicy: Never, containers: [{resources: {requests: {cpu: 3}}}]}}}
timeline:
- {at: 30s, fail: {a: stock-out}}
- {at: 1m, scale: {deployment/web: 1}}
- {at: 10m, recover: a}
- {at: 10m, expect: {pending: 0}}
