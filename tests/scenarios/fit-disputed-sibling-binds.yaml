# The scheduler refuses one pod for good while others of its template come and go. Only one node is bought for it.
duration: 16m
groups:
- {name: a, size: 1, min: 1, max: 50, capacity: {cpu: 4, memory: 16Gi}}
objects:
- {kind: Pod, metadata: {name: odd, annotations: {simulate.tidelog/refusal: "no"}}, spec: {containers: [{resources: {requests: {cpu: 100m}}}]}}
timeline:
- {at: 4m, apply: {kind: Pod, metadata: {name: s1, annotations: {simulate.tidelog/run: 10s}}, spec: {containers: [{resources: {requests: {cpu: 100m}}}]}}}
- {at: 8m, apply: {kind: Pod, metadata: {name: s2, annotations: {simulate.tidelog/run: 10s}}, spec: {containers: [{resources: {requests: {cpu: 100m}}}]}}}
- {at: 12m, apply: {kind: Pod, metadata: {name: s3, annotations: {simulate.tidelog/run: 10s}}, spec: {containers: [{resources: {requests: {cpu: 100m}}}]}}}
- {at: 16m, expect: {added: 1}}
