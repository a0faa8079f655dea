# The provider's reads lag a minute behind its writes. Each node is still bought once.
duration: 5m
groups:
- {name: a, max: 9, size: 0, boot: 2m, capacity: {cpu: 4, memory: 16Gi}}
- {name: b, max: 9, size: 0, boot: 2m, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: web}
  spec: {replicas: 0, template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}
timeline:
- {at: 50s, snag: {call: read-group, is: {stale: 60s}, times: 200}}
- {at: 1m, scale: {deployment/web: 3}}
- {at: 5m, expect: {added: 3, pending: 0}}
