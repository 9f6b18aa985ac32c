# Writes each minute's hits and bytes by status to the topic web-stats, exactly once, and prints the failed requests.
#   LOGS=web-stats/input.log TOPIC=logs millrace agent -c examples/agent.yaml --once
#   millrace-topology -c examples/web-stats/topology.yaml --once
name: web-stats                       # the consumer group, and the prefix of every topic and id of ours
kafka: {brokers: ["${BROKERS:-127.0.0.1:9092}"]}
delivery: exactly-once                # the default with state, else at-least-once
spouts:
  logs: {topics: [logs], start: earliest}   # the default; latest, none, or a time. Reads committed records.
bolts:
  parse: {type: parse, from: logs, format: combined}   # sets the event's time, and client, method, path, status, bytes...
  errors: {type: filter, from: parse, keep: status >= 500}
  count:
    type: window
    from: parse
    by: [status]
    size: 1m
    grace: 1m                         # the default
    aggregate: {hits: count, bytes: sum(bytes), failed: count(status >= 500)}
sinks:
  stats: {type: kafka, from: count, topic: web-stats}
  show: {type: stdout, from: errors, encoding: json}
