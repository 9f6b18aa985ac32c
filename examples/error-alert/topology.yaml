# Calls a webhook for each minute in which more than 5% of the answers were 5xx.
#   LOGS=error-alert/input.log TOPIC=shop-logs millrace agent -c examples/agent.yaml --once
#   millrace-topology -c examples/error-alert/topology.yaml --once
# Set WEBHOOK to your own, or first start a stand-in: millrace agent -c examples/error-alert/receiver.yaml
name: error-alert
kafka:
  brokers: ${BROKERS:-127.0.0.1:9092}
spouts:
  logs: {topics: shop-logs}
bolts:
  parse: {type: parse, from: logs, format: combined}
  minutes:
    type: window
    from: parse
    size: 1m
    grace: 10s
    aggregate:
      requests: count
      failed: count(status >= 500)
      share: mean(status >= 500)
  # A few requests say little, and a late row covers only a part of its minute.
  bad: {type: filter, from: minutes, keep: share > 0.05 and requests >= 10 and late != true}
sinks:
  # After a crash a call may come twice: its minute tells the receiver so.
  webhook:
    type: http
    from: bad
    url: ${WEBHOOK:-http://127.0.0.1:8080/}
    body: '{"text": "%{failed} of %{requests} requests failed", "minute": "%{window_start}", "share": %{share}}'
