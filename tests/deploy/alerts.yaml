# For `promtool test rules`: a healthy leader with a standby is quiet, and then each trouble has its alert.
rule_files: [../../deploy/chart/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'tidelog_leader{pod="a"}', values: 1x60 0x800}
      - {series: 'tidelog_leader{pod="b"}', values: 0x860}
      - {series: 'cluster_autoscaler_last_activity{activity="mainSuccessful"}', values: 0+60x60 3600x800}
      - {series: cluster_autoscaler_cluster_safe_to_autoscale, values: 1x60 0x800}
      - {series: 'cluster_autoscaler_unschedulable_pods_count{type="unschedulable"}', values: 0x45 3x814}
      - {series: 'cluster_autoscaler_failed_scale_ups_total{reason="timeout"}', values: 0x50 1x9 1+1x800}
      - {series: tidelog_unreadable_groups, values: 0x55 1x805}
      - {series: tidelog_grow_only, values: 0x57 1x803}
      - {series: tidelog_log_shortened, values: 0x60 1x800}
      - {series: tidelog_log_ephemeral, values: 0x60 1x800}
      - {series: tidelog_unmatched_heads_total, values: 0x820 1x40}
      - {series: tidelog_policy_file_invalid, values: 0x60 1x800}
      - {series: tidelog_pause_invalid, values: 0x860}
      - {series: tidelog_pauses, values: 1x860}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 14h
        exp_samples:
          - {labels: '{alertname="TidelogHasNoLeader"}', value: 1}
          - {labels: '{alertname="TidelogCannotSee"}', value: 1}
          - {labels: '{alertname="TidelogClusterUnhealthy"}', value: 1}
          - {labels: '{alertname="TidelogPodsWait"}', value: 1}
          - {labels: '{alertname="TidelogScaleUpsFail"}', value: 1}
          - {labels: '{alertname="TidelogGroupUnreadable"}', value: 1}
          - {labels: '{alertname="TidelogGrowOnly"}', value: 1}
          - {labels: '{alertname="TidelogHistoryShortened"}', value: 1}
          - {labels: '{alertname="TidelogHistoryEphemeral"}', value: 1}
          - {labels: '{alertname="TidelogHeadUnmatched"}', value: 1}
          - {labels: '{alertname="TidelogSettingUnreadable"}', value: 1}
          - {labels: '{alertname="TidelogPausedForLong"}', value: 1}
