# A week of a cluster of about 1,000 nodes and 30,000 pods, in which a million pods come and go. Services swell by day,
# batch jobs run throughout, spot capacity fails twice, the autoscaler is killed once, and a flag changes.
duration: 168h
flags: [--expander=priority]
groups:
- {name: general, min: 100, size: 600, max: 900, capacity: {cpu: 16, memory: 64Gi}, price: 0.77, boot: 70s}
- {name: spot, size: 330, max: 450, capacity: {cpu: 16, memory: 64Gi}, price: 0.25, boot: 80s}
- {name: large, max: 20, capacity: {cpu: 64, memory: 256Gi}, price: 3.07, boot: 2m}
objects:
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: '{50: [spot], 20: [general], 10: [large]}'}
- {kind: DaemonSet, metadata: {name: logs}, spec: {template: {spec: {containers: [{resources: {requests: {cpu: 200m}}}]}}}}
- {kind: Deployment, metadata: {name: db, namespace: shop}, spec: {replicas: 40,
   template: {metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}, spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}}
- {kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: web}}, spec: &pod {containers: [{resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}}
- {kind: Deployment, metadata: {name: api, namespace: shop}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: api}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-1, namespace: team-2}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-1}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-2, namespace: team-3}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-2}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-3, namespace: team-4}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-3}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-4, namespace: team-5}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-4}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-5, namespace: team-1}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-5}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-6, namespace: team-2}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-6}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-7, namespace: team-3}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-7}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-8, namespace: team-4}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-8}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-9, namespace: team-5}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-9}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-10, namespace: team-1}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-10}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-11, namespace: team-2}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-11}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-12, namespace: team-3}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-12}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-13, namespace: team-4}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-13}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-14, namespace: team-5}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-14}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-15, namespace: team-1}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-15}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-16, namespace: team-2}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-16}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-17, namespace: team-3}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-17}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-18, namespace: team-4}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-18}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-19, namespace: team-5}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-19}}, spec: *pod}}}
- {kind: Deployment, metadata: {name: service-20, namespace: team-1}, spec: {replicas: 1000,
   template: {metadata: {labels: {app: service-20}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-1, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 23m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-2, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 29m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-3, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 31m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-4, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 37m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-5, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 41m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-6, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 43m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-7, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 47m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-8, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 53m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-9, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 59m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-10, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 61m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-11, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 67m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-12, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 71m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-13, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 73m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-14, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 79m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-15, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 83m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-16, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 89m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-17, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 97m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-18, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 101m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-19, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 103m}}, spec: *pod}}}
- {kind: Job, metadata: {name: batch-20, namespace: batch}, spec: {parallelism: 320, completions: 150000,
   template: {metadata: {annotations: {simulate.tidelog/run: 107m}}, spec: *pod}}}
timeline:
- {at: 7h, scale: {deployment/shop/web: 1800, deployment/shop/api: 1400}}
- {at: 9h, scale: {deployment/shop/web: 2600, deployment/shop/api: 1800}}
- {at: 12h, scale: {deployment/shop/web: 3200, deployment/shop/api: 2100}}
- {at: 15h, scale: {deployment/shop/web: 2400, deployment/shop/api: 1700}}
- {at: 19h, scale: {deployment/shop/web: 1600, deployment/shop/api: 1300}}
- {at: 22h, scale: {deployment/shop/web: 1000, deployment/shop/api: 1000}}
- {at: 31h, scale: {deployment/shop/web: 1800, deployment/shop/api: 1400}}
- {at: 32h50m, fail: {spot: stock-out}}
- {at: 33h, scale: {deployment/shop/web: 2600, deployment/shop/api: 1800}}
- {at: 33h5m, reclaim: {spot: 30}}
- {at: 35h, recover: spot}
- {at: 36h, scale: {deployment/shop/web: 3200, deployment/shop/api: 2100}}
- {at: 39h, scale: {deployment/shop/web: 2400, deployment/shop/api: 1700}}
- {at: 43h, scale: {deployment/shop/web: 1600, deployment/shop/api: 1300}}
- {at: 46h, scale: {deployment/shop/web: 1000, deployment/shop/api: 1000}}
- {at: 55h, scale: {deployment/shop/web: 1800, deployment/shop/api: 1400}}
- {at: 57h, scale: {deployment/shop/web: 2600, deployment/shop/api: 1800}}
- {at: 60h, scale: {deployment/shop/web: 3200, deployment/shop/api: 2100}}
- {at: 63h, scale: {deployment/shop/web: 2400, deployment/shop/api: 1700}}
- {at: 67h, scale: {deployment/shop/web: 1600, deployment/shop/api: 1300}}
- {at: 70h, scale: {deployment/shop/web: 1000, deployment/shop/api: 1000}}
- {at: 79h, scale: {deployment/shop/web: 1800, deployment/shop/api: 1400}}
- {at: 81h, scale: {deployment/shop/web: 2600, deployment/shop/api: 1800}}
- {at: 84h, scale: {deployment/shop/web: 3200, deployment/shop/api: 2100}}
- {at: 84h1m, autoscaler: kill}
- {at: 84h4m, autoscaler: start}
- {at: 87h, scale: {deployment/shop/web: 2400, deployment/shop/api: 1700}}
- {at: 91h, scale: {deployment/shop/web: 1600, deployment/shop/api: 1300}}
- {at: 94h, scale: {deployment/shop/web: 1000, deployment/shop/api: 1000}}
- {at: 100h, flags: [--expander=priority, --scale-down-unneeded-time=5m]}
- {at: 103h, scale: {deployment/shop/web: 1800, deployment/shop/api: 1400}}
- {at: 105h, scale: {deployment/shop/web: 2600, deployment/shop/api: 1800}}
- {at: 108h, scale: {deployment/shop/web: 3200, deployment/shop/api: 2100}}
- {at: 111h, scale: {deployment/shop/web: 2400, deployment/shop/api: 1700}}
- {at: 115h, scale: {deployment/shop/web: 1600, deployment/shop/api: 1300}}
- {at: 118h, scale: {deployment/shop/web: 1000, deployment/shop/api: 1000}}
- {at: 126h50m, fail: {spot: stock-out}}
- {at: 127h, scale: {deployment/shop/web: 1800, deployment/shop/api: 1400}}
- {at: 128h, recover: spot}
- {at: 129h, scale: {deployment/shop/web: 2600, deployment/shop/api: 1800}}
- {at: 132h, scale: {deployment/shop/web: 3200, deployment/shop/api: 2100}}
- {at: 135h, scale: {deployment/shop/web: 2400, deployment/shop/api: 1700}}
- {at: 139h, scale: {deployment/shop/web: 1600, deployment/shop/api: 1300}}
- {at: 142h, scale: {deployment/shop/web: 1000, deployment/shop/api: 1000}}
- {at: 151h, scale: {deployment/shop/web: 1800, deployment/shop/api: 1400}}
- {at: 153h, scale: {deployment/shop/web: 2600, deployment/shop/api: 1800}}
- {at: 156h, scale: {deployment/shop/web: 3200, deployment/shop/api: 2100}}
- {at: 159h, scale: {deployment/shop/web: 2400, deployment/shop/api: 1700}}
- {at: 163h, scale: {deployment/shop/web: 1600, deployment/shop/api: 1300}}
- {at: 166h, scale: {deployment/shop/web: 1000, deployment/shop/api: 1000}}
