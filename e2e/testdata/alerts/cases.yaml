# For promtool: each rule fires on the sick daemon, and none on the well one.
rule_files: [../../../packaging/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="gone"}', values: 1 0x30}
      - {series: 'millrace_build_info{instance="gone"}', values: 1 stale}
      - {series: 'up{instance="not ours"}', values: 0x30}
      - {series: 'millrace_ready{instance="stuck"}', values: 0x30}
      - {series: 'millrace_troubles{instance="stuck"}', values: 1x30}

      - {series: 'millrace_losses_total{instance="sick"}', values: _x25 1x5}
      - {series: 'millrace_ready{instance="sick"}', values: 1x30}
      - {series: 'millrace_troubles{instance="sick"}', values: 1x30}
      - {series: 'millrace_events_dead_lettered_total{instance="sick"}', values: 0x25 1x5}
      - {series: 'millrace_events_dropped_total{instance="sick", kind="channel"}', values: 0+1x30}
      - {series: 'millrace_channel_used_bytes{instance="sick"}', values: 90x30}
      - {series: 'millrace_channel_capacity_bytes{instance="sick"}', values: 100x30}
      - {series: 'millrace_source_behind_bytes{instance="sick"}', values: 100000000+1000x30}
      - {series: 'millrace_spout_lag_offsets{instance="sick"}', values: 20000x30}
      - {series: 'millrace_end_to_end_latency_seconds_bucket{instance="sick", le="100"}', values: 0+90x30}
      - {series: 'millrace_end_to_end_latency_seconds_bucket{instance="sick", le="300"}', values: 0+100x30}
      - {series: 'millrace_end_to_end_latency_seconds_bucket{instance="sick", le="+Inf"}', values: 0+100x30}
      - {series: 'millrace_state_used_bytes{instance="sick"}', values: 90x30}
      - {series: 'millrace_state_capacity_bytes{instance="sick"}', values: 100x30}
      - {series: 'millrace_reload_refused{instance="sick"}', values: 1x30}

      - {series: 'up{instance="well"}', values: 1x30}
      - {series: 'millrace_build_info{instance="well"}', values: 1x30}
      - {series: 'millrace_losses_total{instance="well"}', values: 1x30}
      - {series: 'millrace_ready{instance="well"}', values: 1x27 0x2}
      - {series: 'millrace_troubles{instance="well"}', values: 0x30}
      - {series: 'millrace_events_dead_lettered_total{instance="well"}', values: 7x30}
      - {series: 'millrace_events_dropped_total{instance="well", kind="processor"}', values: 0+1x30}
      - {series: 'millrace_channel_used_bytes{instance="well"}', values: 50x30}
      - {series: 'millrace_channel_capacity_bytes{instance="well"}', values: 100x30}
      - {series: 'millrace_source_behind_bytes{instance="well"}', values: 900000000-1000000x30}
      - {series: 'millrace_spout_lag_offsets{instance="well"}', values: 90000-1000x30}
      - {series: 'millrace_end_to_end_latency_seconds_bucket{instance="well", le="100"}', values: 0+100x30}
      - {series: 'millrace_end_to_end_latency_seconds_bucket{instance="well", le="+Inf"}', values: 0+100x30}
      - {series: 'millrace_state_used_bytes{instance="well"}', values: 10x30}
      - {series: 'millrace_state_capacity_bytes{instance="well"}', values: 100x30}
      - {series: 'millrace_reload_refused{instance="well"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="MillraceDown", instance="gone"}', value: 1}
          - {labels: '{alertname="MillraceNotReady", instance="stuck"}', value: 1}
          - {labels: '{alertname="MillraceDataLost", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceTrouble", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceDeadLetters", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceChannelDropping", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceChannelFilling", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceSourceFallingBehind", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceLagGrowing", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceLate", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceStateFilling", instance="sick"}', value: 1}
          - {labels: '{alertname="MillraceReloadRefused", instance="sick"}', value: 1}
