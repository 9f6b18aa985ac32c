name: held
kafka: {brokers: '${BROKERS}'}
idle_after: 1h
spouts:
  in: {topics: in}
bolts:
  json: {type: parse, from: in, format: json, time_field: at}
  ids: {type: dedupe, from: json, by: [user, id], within: 1h, partitions: 3}
  bodies: {type: dedupe, from: json, within: 1h, partitions: 3}
  numbers: {type: reorder, from: json, sequence: id, by: [user], max_wait: 1h, partitions: 3}
  times: {type: reorder, from: json, max_wait: 1h}
sinks:
  ids-out: {type: kafka, from: ids, topic: ids}
  bodies-out: {type: kafka, from: bodies, topic: bodies}
  numbers-out: {type: kafka, from: numbers, topic: numbers}
  times-out: {type: kafka, from: times, topic: times}
