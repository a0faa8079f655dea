# Each cluster limit in turn stops growth. The unmanaged node counts toward all of them.
duration: 6m
flags: [--max-nodes-total=3]
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
- {name: masters, max: 10, capacity: {cpu: 4, memory: 16Gi}, size: 1, unmanaged: true, taints: ["master:NoSchedule"]}
objects:
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{resources: {requests: {cpu: 3}}}]
timeline:
- {at: 2m, expect: {sizes: {pool: 2}}}
- {at: 2m, flags: ["--cores-total=0:18"]}
- {at: 4m, expect: {sizes: {pool: 3}}}
- {at: 4m, flags: ["--memory-total=0:80"]}
- {at: 6m, expect: {sizes: {pool: 4}, pending: 4}}
