# Counts words with two pystorm bolts. A word's rows add up to its total.
#   pip install pystorm
#   LOGS=word-count/input.txt TOPIC=sentences millrace agent -c examples/agent.yaml --once
#   millrace-topology -c examples/storm/word-count/topology.yaml --once
name: storm-word-count
kafka:
  brokers: ${BROKERS:-127.0.0.1:9092}
spouts:
  lines: {topics: sentences}
bolts:
  split: {type: shell, from: lines, command: [python3, split.py], outputs: [word]}
  tally:
    type: shell
    from: split
    command: [python3, tally.py]
    outputs: [word, count]
    parallelism: 2
    group_by: [word]
    tick: 250ms
sinks:
  show: {type: stdout, from: tally}
