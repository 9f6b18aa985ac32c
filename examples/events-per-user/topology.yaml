# Counts each user's events and purchases by the hour, from nested JSON.
#   LOGS=events-per-user/input.ndjson TOPIC=app-events millrace agent -c examples/agent.yaml --once
#   millrace-topology -c examples/events-per-user/topology.yaml --once
name: events-per-user
kafka:
  brokers: ${BROKERS:-127.0.0.1:9092}
spouts:
  events: {topics: app-events}
bolts:
  parse: {type: parse, from: events, format: json, time_field: meta.at}
  known: {type: filter, from: parse, keep: user.id != nil}
  hourly:
    type: window
    from: known
    by: user.id
    size: 1h
    aggregate:
      events: count
      purchases: count(action.type == "buy")
      spent: sum(action.order.total)
sinks:
  show: {type: stdout, from: hourly}
