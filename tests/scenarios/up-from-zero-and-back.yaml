# A job brings a group up from zero, and its end takes it back.
duration: 20m
groups:
- {name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}
timeline:
- at: 1m
  apply:
    kind: Job
    metadata: {name: render}
    spec:
      parallelism: 6
      completions: 6
      template:
        metadata: {labels: {app: render}, annotations: {simulate.tidelog/run: 5m}}
        spec:
          containers: [{resources: {requests: {cpu: 2}}}]
- {at: 1m1s, expect: {sizes: {pool: 3}}}
- {at: 16m, expect: {sizes: {pool: 3}, running: 0}}
- {at: 20m, expect: {sizes: {pool: 0}, nodes: [], evictions: 0}}
