# Writes access logs as ORC files into the folder out. In this folder:
#   python3 -m venv .venv && .venv/bin/pip install ../../plugins/python pyarrow
#   millrace agent -c agent.yaml --once
data_dir: ${DATA_DIR:-millrace-data}
sources:
  web:
    type: file
    paths: ${LOGS:-../access.log}
    channels: large
    processors:
      - {type: parse, format: combined}
channels:
  # A batch cannot outgrow its channel. This one holds a second batch, which fills while the first is written.
  large: {max_size: 256MiB}
sinks:
  archive:
    type: ./orc.py
    plugin: {interpreter: [.venv/bin/python]}
    channel: large
    batch: {max_events: 100000, max_bytes: 32MiB, max_wait: 1m} # each batch is one file
    folder: out
    columns:
      - {name: time, type: timestamp}
      - {name: client}
      - {name: method}
      - {name: path}
      - {name: status, type: int}
      - {name: bytes, type: int}
