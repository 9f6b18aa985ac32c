# Stands in for a chat service: it prints each call of the webhook.
data_dir: ../millrace-data/receiver
sources:
  hook: {type: http, listen: 127.0.0.1:8080}
sinks:
  show: {type: stdout}
