sources:
  access:
    type: file
    paths: ../access.log
    processors:
      - {type: parse, format: combined}
sinks:
  database:
    type: ./postgres
    url: ${DATABASE_URL}
    table: requests
    create: true
    columns:
      - {name: time, type: timestamptz}
      - {name: client, type: inet}
      - {name: path}
      - {name: status, type: bigint}
      - {name: event, field: "*", type: jsonb}
