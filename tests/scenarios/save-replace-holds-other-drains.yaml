# The pod of `x-1` would be given the room that the replacement of `large-1` counts on, so its drain waits.
duration: 30m
flags: [--consolidate, --expander=cheapest]
groups:
- {name: large, max: 1, size: 1, capacity: {cpu: 16, memory: 64Gi}, price: 0.8}
- {name: medium, max: 1, size: 1, capacity: {cpu: 12, memory: 48Gi}, labels: {g: medium}, price: 0.6}
- {name: small, max: 1, capacity: {cpu: 8, memory: 32Gi}, price: 0.4, boot: 3m}
- {name: x, max: 1, size: 1, capacity: {cpu: 8, memory: 32Gi}, price: 0.1, taints: ["x=y:NoSchedule"], options: {scaleDownUnneededTime: 11m}}
- {name: "y", max: 1, size: 1, capacity: {cpu: 32, memory: 128Gi}, labels: {g: "y"}, price: 0.1, taints: ["x=y:NoSchedule"]}
objects:
- {kind: Deployment, metadata: {name: db}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 8}}}], nodeSelector: {g: medium}}}}}
- {kind: Deployment, metadata: {name: py}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 29}}}], tolerations: [{key: x, operator: Exists}], nodeSelector: {g: "y"}}}}}
- {kind: Deployment, metadata: {name: web}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 7}}}]}}}}
- {kind: Deployment, metadata: {name: cron}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}}
timeline:
- {at: 0s, node: {name: y-1, scaleDownDisabled: true}}
- {at: 1s, node: {name: large-1, cordon: true}}
- {at: 1s, node: {name: medium-1, cordon: true}}
- {at: 1s, node: {name: y-1, cordon: true}}
- at: 2s
  apply:
  - {kind: Deployment, metadata: {name: job}, spec: {replicas: 1,
     template: {spec: {containers: [{resources: {requests: {cpu: 2}}}], tolerations: [{key: x, operator: Exists}]}}}}
- {at: 10s, node: {name: large-1, cordon: false}}
- {at: 10s, node: {name: medium-1, cordon: false}}
- {at: 10s, node: {name: y-1, cordon: false}}
- {at: 30m, expect: {sizes: {large: 0, small: 1, x: 0}, added: 1, evictions: 3, pending: 0}}
