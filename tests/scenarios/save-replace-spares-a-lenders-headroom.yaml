# The scheduler would put more on `medium-1` than a drain plans, and so use up the headroom.
duration: 30m
flags: [--consolidate, --expander=cheapest, "--headroom=1xcpu=6:medium"]
groups:
- {name: large, max: 2, size: 1, capacity: {cpu: 16, memory: 64Gi}, price: 0.8}
- {name: medium, max: 2, size: 1, capacity: {cpu: 32, memory: 128Gi}, labels: {g: medium}, price: 1.2}
- {name: small, max: 1, capacity: {cpu: 8, memory: 32Gi}, price: 0.4}
objects:
- {kind: Deployment, metadata: {name: db}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 24}}}], nodeSelector: {g: medium}}}}}
- {kind: Deployment, metadata: {name: web}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 6}}}]}}}}
- {kind: Deployment, metadata: {name: cron}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}}
- {kind: Deployment, metadata: {name: tiny}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}}
timeline:
- {at: 30m, expect: {added: 0, evictions: 0, pending: 0}}
