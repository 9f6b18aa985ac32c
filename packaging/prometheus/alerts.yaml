# Alert rules for Millrace's agents and topology runners. Name this file under rule_files in prometheus.yml.
groups:
  - name: millrace
    rules:
      - alert: MillraceDown
        expr: up == 0 and on (job, instance) last_over_time(millrace_build_info[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      # A series of losses begins with the first, which increase() does not see.
      - alert: MillraceDataLost
        expr: increase(millrace_losses_total[15m]) > 0 or (millrace_losses_total unless last_over_time(millrace_losses_total[1h] offset 15m))
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.component }} on {{ $labels.instance }} has lost data ({{ $labels.cause }}). Its log says what."

      - alert: MillraceNotReady
        expr: millrace_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Events cannot flow on {{ $labels.instance }}. /readyz says why."

      - alert: MillraceTrouble
        expr: millrace_troubles > 0 unless on (job, instance) millrace_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} on {{ $labels.instance }} has a lasting problem. Its log says which."

      - alert: MillraceDeadLetters
        expr: increase(millrace_events_dead_lettered_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} on {{ $labels.instance }} sets events aside. See millrace dead-letters."

      - alert: MillraceChannelDropping
        expr: increase(millrace_events_dropped_total{kind="channel"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The channel {{ $labels.component }} on {{ $labels.instance }} is full, and drops events."

      - alert: MillraceChannelFilling
        expr: millrace_channel_used_bytes / millrace_channel_capacity_bytes > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The channel {{ $labels.channel }} on {{ $labels.instance }} is over 80% full."

      - alert: MillraceSourceFallingBehind
        expr: millrace_source_behind_bytes > 64 * 1024 * 1024 and deriv(millrace_source_behind_bytes[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} on {{ $labels.instance }} is over 64 MiB behind, and is not catching up."

      - alert: MillraceLagGrowing
        expr: millrace_spout_lag_offsets > 10000 and deriv(millrace_spout_lag_offsets[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} on {{ $labels.instance }} is over 10,000 offsets behind in {{ $labels.topic }}, and is not catching up."

      - alert: MillraceLate
        expr: histogram_quantile(0.99, rate(millrace_end_to_end_latency_seconds_bucket[5m])) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of {{ $labels.topic }} is more than 100 s old when {{ $labels.instance }} has done with it."

      - alert: MillraceStateFilling
        expr: millrace_state_used_bytes / millrace_state_capacity_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The state of {{ $labels.component }} on {{ $labels.instance }} is over 80% of max_state."

      - alert: MillraceReloadRefused
        expr: millrace_reload_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs a former configuration, as the latest was refused."
