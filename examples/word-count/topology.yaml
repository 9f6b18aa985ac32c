# Keeps a running total for each word. The last row of a word is its total.
#   LOGS=word-count/input.txt TOPIC=sentences millrace agent -c examples/agent.yaml --once
#   millrace-topology -c examples/word-count/topology.yaml --once
name: word-count
kafka:
  brokers: ${BROKERS:-127.0.0.1:9092}
spouts:
  lines: {topics: sentences}
bolts:
  # Whatever is no letter, digit or apostrophe separates words.
  spaced: {type: replace, from: lines, pattern: "[^\\pL\\pM\\pN']+", with: ' ', fields: body}
  worded: {type: filter, from: spaced, keep: trim(body) != ""}
  split: {type: split, from: worded, separator: ' '}
  words: {type: set, from: split, fields: {word: lower(body)}}
  totals: {type: count, from: words, by: word}
sinks:
  show: {type: stdout, from: totals}
