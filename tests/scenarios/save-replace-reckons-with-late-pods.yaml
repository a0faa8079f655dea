# The StatefulSet's pod would come back last, and find that the small pod has taken its node.
duration: 30m
flags: [--consolidate, --expander=cheapest]
groups:
- {name: large, max: 2, size: 1, capacity: {cpu: 16, memory: 64Gi}, price: 0.8}
- {name: medium, max: 1, size: 1, capacity: {cpu: 12, memory: 48Gi}, labels: {g: medium}, price: 0.6}
- {name: small, max: 1, capacity: {cpu: 8, memory: 32Gi}, price: 0.4}
objects:
- {kind: Deployment, metadata: {name: db}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 8}}}], nodeSelector: {g: medium}}}}}
- {kind: StatefulSet, metadata: {name: web}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 7}}}]}}}}
- {kind: Deployment, metadata: {name: cron}, spec: {replicas: 1,
   template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}}
timeline:
- {at: 30m, expect: {added: 0, evictions: 0, pending: 0}}
