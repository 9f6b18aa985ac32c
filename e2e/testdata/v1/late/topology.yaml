name: late
kafka: {brokers: '${BROKERS}'}
spouts:
  in: {topics: in, start: latest}
sinks:
  out: {type: stdout}
