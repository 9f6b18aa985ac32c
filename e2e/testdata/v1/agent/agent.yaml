data_dir: data
kafka: {brokers: '${BROKERS}'}
sources:
  app:
    type: file
    paths: app.log
    fields: {shard: 7}
    channels: [queue]
    processors: [{type: parse, format: regex, pattern: '^line (?P<n>\d+)$', types: {n: int}, on_error: dead-letter}]
channels:
  queue: {type: disk, min_free: 1MiB}
sinks:
  out: {type: kafka, channel: queue, topic: logs, audit: true, headers: [host, source, shard, n], create_topics: {partitions: 3}}
