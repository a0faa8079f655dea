# The gRPC expander's choice beats least waste. An empty answer forbids growth, and with no answer the chain goes on.
duration: 15m
flags: ["--expander=grpc,least-waste", --scale-down-enabled=false]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1}
- {name: roomy, max: 10, capacity: {cpu: 5, memory: 64Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{resources: {requests: {cpu: 3}}}]}
timeline:
- {at: 10s, favour: [roomy]}
- {at: 1m, scale: {deployment/web: 2}}
- {at: 4m, expect: {sizes: {pool: 1, roomy: 1}, pending: 0}}
- {at: 4m, favour: []}
- {at: 5m, scale: {deployment/web: 3}}
- {at: 8m, expect: {sizes: {pool: 1, roomy: 1}, pending: 1}}
- {at: 8m, snag: {call: consult, is: lost}}
- {at: 15m, expect: {sizes: {pool: 2, roomy: 1}, pending: 0}}
