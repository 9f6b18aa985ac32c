data_dir: data
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: once, delivery: exactly-once, create_topics: {partitions: 1}}
