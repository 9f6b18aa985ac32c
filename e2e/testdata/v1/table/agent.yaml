data_dir: data
sources:
  app: {type: file, paths: app.log, processors: [{type: parse, format: json, time_field: at}]}
sinks:
  rows: {type: table, path: table, columns: [time, n, text, ratio, ok, tags, user], partition_by: [part], roll_age: 1h}
