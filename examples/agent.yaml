# Ships access logs to Kafka. With `millrace broker` or any Kafka on 127.0.0.1:9092:
#   millrace agent -c examples/agent.yaml --once
#   LOGS='/var/log/nginx/*.log' millrace agent -c examples/agent.yaml
data_dir: ${DATA_DIR:-millrace-data} # relative paths start at this file's folder
kafka:
  brokers: ${BROKERS:-127.0.0.1:9092}
sources:
  web:
    type: file
    paths: ${LOGS:-access.log}
    processors:
      - {type: filter, drop: 'body contains "GET /healthz "'}
sinks:
  out:
    type: kafka
    topic: ${TOPIC:-access-logs}
    create_topics: {partitions: 4}
    headers: [host, file] # the topology gets these as fields
