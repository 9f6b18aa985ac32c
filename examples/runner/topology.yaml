# Prints each user's sessions. It needs the runner in this folder:
#   LOGS=events-per-user/input.ndjson TOPIC=app-events millrace agent -c examples/agent.yaml --once
#   go run ./examples/runner -c examples/runner/topology.yaml --once
name: sessions
kafka:
  brokers: ${BROKERS:-127.0.0.1:9092}
spouts:
  events: {topics: app-events}
bolts:
  parse: {type: parse, from: events, format: json, time_field: meta.at}
  visits: {type: sessions, from: parse, user: user.id, gap: 30m}
sinks:
  show: {type: stdout, from: visits}
  stragglers: {type: kafka, from: visits.late, topic: sessions-late, create_topics: {}}
