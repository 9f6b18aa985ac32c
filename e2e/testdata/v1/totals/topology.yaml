name: totals
kafka: {brokers: '${BROKERS}'}
idle_after: 1h
spouts:
  in: {topics: in}
  many: {topics: many}
bolts:
  json: {type: parse, from: in, format: json, time_field: at}
  count: {type: count, from: json, by: [user, ok], partitions: 3}
  delay: {type: delay, from: json, for: 1h, since: time, partitions: 3}
  window:
    type: window
    from: json
    size: 2m
    slide: 1m
    grace: 1h
    by: [user]
    partitions: 3
    aggregate: {all: count, good: count(ok), sum: sum(ms), min: min(ms), max: max(ms), mean: mean(ms), ids: distinct(id), median: median(ms), top: 'top(ok, 2)'}
  ids: {type: parse, from: many, format: json, time_field: at}
  sketch: {type: window, from: ids, size: 1m, partitions: 1, aggregate: {all: count, ids: distinct(id)}}
sinks:
  count-out: {type: kafka, from: count, topic: count}
  delay-out: {type: kafka, from: delay, topic: delay}
  window-out: {type: kafka, from: window, topic: window}
  sketch-out: {type: kafka, from: sketch, topic: sketch}
