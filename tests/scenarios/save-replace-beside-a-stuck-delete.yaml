# A delete that cannot be settled moves no pod, so it holds up no replacement.
duration: 30m
flags: [--consolidate, --expander=cheapest]
groups:
- {name: large, max: 2, size: 1, capacity: {cpu: 16, memory: 64Gi}, price: 0.8}
- {name: medium, max: 1, size: 1, capacity: {cpu: 12, memory: 48Gi}, labels: {g: medium}, price: 0.6}
- {name: small, max: 1, capacity: {cpu: 8, memory: 32Gi}, price: 0.4}
- {name: other, max: 2, size: 2, capacity: {cpu: 4, memory: 16Gi}, labels: {g: other}, price: 0.1, taints: ["x=y:NoSchedule"], options: {scaleDownUnneededTime: 1m}}
objects:
- {kind: Deployment, metadata: {name: db}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 8}}}], nodeSelector: {g: medium}}}}}
- {kind: Deployment, metadata: {name: web}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 7}}}]}}}}
- {kind: Deployment, metadata: {name: cron}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}}
- {kind: Deployment, metadata: {name: o}, spec: {replicas: 2,
   template: {spec: {containers: [{resources: {requests: {cpu: 500m}}}], tolerations: [{key: x, operator: Exists}], nodeSelector: {g: other}}}}}
timeline:
- {at: 65s, snag: {call: delete, is: lost, times: 1}}
- {at: 68s, fail: {other: unreadable}}
- {at: 30m, expect: {sizes: {large: 0, small: 1}, added: 1, pending: 0}}
