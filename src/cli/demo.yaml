# A day of a small shop. At the lunchtime peak spot capacity runs out and a node is reclaimed, and the autoscaler is
# killed in the middle of it.
duration: 24h
flags: [--expander=priority]
cloud: {gpuLabel: accelerator}
groups:
- {name: on-demand, max: 8, capacity: {cpu: 8, memory: 32Gi}, min: 1, price: 0.38, boot: 70s}
- {name: spot, max: 8, capacity: {cpu: 8, memory: 32Gi}, price: 0.12, boot: 80s}
- {name: gpu, max: 2, capacity: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1},
   price: 2.50, boot: 2m, gpusAfter: 90s,
   labels: {accelerator: l4}, taints: ["gpu:NoSchedule"]}
objects:
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: '{50: [spot], 10: [".*"]}'}
- kind: DaemonSet
  metadata: {name: logs}
  spec:
    template:
      metadata: {labels: {app: logs}}
      spec:
        containers: [{resources: {requests: {cpu: 200m}}}]
        priorityClassName: system-node-critical
        tolerations: [{operator: Exists}]
- kind: Deployment
  metadata: {name: db}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: db}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
      spec:
        containers: [{resources: {requests: {cpu: 2, memory: 8Gi}}}]
- kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: web}, annotations: {simulate.tidelog/start: 15s}}
      spec:
        containers: [{resources: {requests: {cpu: 1500m, memory: 2Gi}}}]
- kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 2, selector: {matchLabels: {app: web}}}
timeline:
- at: 2h
  apply:
    kind: Job
    metadata: {name: train}
    spec:
      parallelism: 1
      template:
        metadata: {labels: {app: train}, annotations: {simulate.tidelog/run: 90m}}
        spec:
          containers: [{resources: {requests: {cpu: 4, nvidia.com/gpu: 1}}}]
          tolerations: [{key: gpu}]
- {at: 4h, expect: {sizes: {gpu: 0}, added: 1}}
- {at: 8h, scale: {deployment/web: 12}}
- {at: 8h5m, expect: {pending: 0}}
- {at: 11h55m, fail: {spot: stock-out}}
- {at: 12h, scale: {deployment/web: 22}}
- {at: 12h40s, autoscaler: kill}
- {at: 12h55s, autoscaler: start}
- {at: 12h3m, reclaim: {spot: 1}}
- {at: 12h10m, expect: {pending: 0, running: 23}}
- {at: 13h, recover: spot}
- {at: 14h, scale: {deployment/web: 12}}
- at: 16h
  apply:
    kind: Job
    metadata: {name: reindex}
    spec:
      parallelism: 1
      template:
        metadata: {labels: {app: reindex}}
        spec:
          containers: [{resources: {requests: {cpu: 12}}}]
- {at: 16h20m, delete: job/reindex}
- {at: 20h, scale: {deployment/web: 4}}
- {at: 23h, scale: {deployment/web: 2}}
- {at: 24h, expect: {sizes: {on-demand: 1, spot: 0, gpu: 0}, pending: 0}}
