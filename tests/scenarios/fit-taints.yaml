# Only pods that tolerate a group's taint get its nodes. PreferNoSchedule keeps nobody away.
duration: 2m
groups:
- {name: batch, max: 10, capacity: {cpu: 4, memory: 16Gi}, taints: ["team=batch:NoSchedule"]}
- {name: soft, max: 1, capacity: {cpu: 4, memory: 16Gi}, taints: ["spot:PreferNoSchedule"]}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
- kind: Deployment
  metadata: {name: etl}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: etl}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
        tolerations: [{key: team, value: batch}]
timeline:
- {at: 2m, expect: {sizes: {batch: 2, soft: 1}, running: 3, pending: 1}}
