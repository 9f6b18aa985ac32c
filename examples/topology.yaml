# Prints the failed requests among those that agent.yaml has shipped:
#   millrace-topology -c examples/topology.yaml --once
name: web-errors # the consumer group: the next run goes on from where this one ended
kafka:
  brokers: ${BROKERS:-127.0.0.1:9092}
spouts:
  logs: {topics: access-logs}
bolts:
  # A line that does not parse goes to the topic web-errors-dead-letter.
  parse: {type: parse, from: logs, format: combined}
  errors: {type: filter, from: parse, keep: status >= 500}
  brief: {type: select, from: errors, keep: [client, method, path, status]}
sinks:
  show: {type: stdout, from: brief, encoding: json}
