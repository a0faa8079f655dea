# The cheapest node takes none of the pods, so it replaces nothing.
duration: 30m
flags: [--consolidate, --expander=cheapest]
groups:
- {name: large, max: 1, size: 1, capacity: {cpu: 20, memory: 80Gi}, price: 1.0}
- {name: a, max: 1, size: 1, capacity: {cpu: 16, memory: 64Gi}, labels: {g: a}, price: 0.7}
- {name: b, max: 1, size: 1, capacity: {cpu: 16, memory: 64Gi}, labels: {g: b}, price: 0.6}
- {name: tainted, max: 1, capacity: {cpu: 2, memory: 8Gi}, price: 0.05, taints: ["x=y:NoSchedule"]}
objects:
- {kind: Deployment, metadata: {name: pa}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 11}}}], nodeSelector: {g: a}}}}}
- {kind: Deployment, metadata: {name: pb}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 12}}}], nodeSelector: {g: b}}}}}
timeline:
- {at: 1s, node: {name: a-1, cordon: true}}
- {at: 1s, node: {name: b-1, cordon: true}}
- at: 2s
  apply:
  - {kind: Deployment, metadata: {name: mid}, spec: {replicas: 1,
     template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}}
  - {kind: Deployment, metadata: {name: lit}, spec: {replicas: 3,
     template: {spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}}
- {at: 10s, node: {name: a-1, cordon: false}}
- {at: 10s, node: {name: b-1, cordon: false}}
- {at: 30m, expect: {added: 0, pending: 0}}
