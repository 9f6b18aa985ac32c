# Lands each user's hourly counts in a Parquet table, exactly once.
#   LOGS=events-per-user/input.ndjson TOPIC=app-events millrace agent -c examples/agent.yaml --once
#   millrace-topology -c examples/user-table/topology.yaml
#   duckdb -c "from read_parquet('examples/user-table/counts/*/*.parquet', hive_partitioning = true)"
#
# A table is exactly-once when it is fed straight from a topic, so the window's rows go through one.
# With --once, the first run fills that topic, and a second one lands it.
name: user-table
kafka:
  brokers: ${BROKERS:-127.0.0.1:9092}
spouts:
  events: {topics: app-events}
  counts: {topics: user-counts}
bolts:
  parse: {type: parse, from: events, format: json, time_field: meta.at}
  known: {type: filter, from: parse, keep: user.id != nil}
  hourly: {type: window, from: known, by: user.id, size: 1h, aggregate: {events: count}}
  rows: {type: parse, from: counts, format: json, time_field: window_start}
sinks:
  between: {type: kafka, from: hourly, topic: user-counts, create_topics: {}}
  table:
    type: table
    from: rows
    path: counts
    columns: [window_start=time, window_end timestamp, user.id, events, late boolean]
    partition_by: [day=%F]
    roll_age: 1m
