groups:
  - name: tidelog
    rules:
      - alert: TidelogHasNoLeader
        expr: absent(tidelog_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of tidelog leads, so nothing is scaled.
          description: "See whether its pod runs, and who holds the Lease."
      - alert: TidelogCannotSee
        expr: time() - cluster_autoscaler_last_activity{activity="mainSuccessful"} > 300 or tidelog_stale_watches > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: tidelog cannot read the cluster or the cloud.
          description: "Its log lines name the watch or the provider's error."
      - alert: TidelogClusterUnhealthy
        expr: cluster_autoscaler_cluster_safe_to_autoscale == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Too many nodes are unready, so scaling has stopped.
          description: "Repair or delete them."
      - alert: TidelogPodsWait
        expr: cluster_autoscaler_unschedulable_pods_count{type="unschedulable"} > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Some pod has been without a node for 20 minutes on end.
          description: "`tidelog status` says which, and why."
      - alert: TidelogScaleUpsFail
        expr: sum without (reason) (increase(cluster_autoscaler_failed_scale_ups_total[30m])) > 2
        labels: {severity: warning}
        annotations:
          summary: Groups keep failing to supply nodes.
          description: "`tidelog audit groups` has the errors."
      - alert: TidelogGroupUnreadable
        expr: tidelog_unreadable_groups > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node group cannot be read, so it neither grows nor shrinks.
          description: "`tidelog status` has the error."
      - alert: TidelogGrowOnly
        expr: tidelog_grow_only == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The log cannot be written, so no node is removed.
          description: "The status ConfigMap names the cause and the fix."
      - alert: TidelogHistoryShortened
        expr: tidelog_log_shortened == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The log's size keeps its history shorter than its retention asks.
          description: "Raise --retain-size and the volume's size, or release a hold."
      - alert: TidelogHistoryEphemeral
        expr: tidelog_log_ephemeral == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The log will be lost with its pod.
          description: "Give it a volume, or Postgres."
      - alert: TidelogHeadUnmatched
        expr: tidelog_unmatched_heads_total > 0 unless tidelog_unmatched_heads_total offset 1h == tidelog_unmatched_heads_total
        labels: {severity: warning}
        annotations:
          summary: The log lacks records that tidelog had published.
          description: "A restore or a failover does that. If there was none, run `tidelog verify`."
      - alert: TidelogSettingUnreadable
        expr: tidelog_policy_file_invalid + tidelog_pause_invalid > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The policy file or the pause annotation cannot be read.
          description: "`tidelog status` has the error."
      - alert: TidelogPausedForLong
        expr: tidelog_pauses > 0
        for: 12h
        labels: {severity: info}
        annotations:
          summary: Scaling has been paused for 12 hours.
          description: "`tidelog status` has the reason, and `tidelog resume` ends it."
