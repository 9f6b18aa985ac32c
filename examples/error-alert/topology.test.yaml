cases:
  - name: only a busy minute with many errors raises an alert
    file: input.log
    expect:
      webhook: [{text: 2 of 10 requests failed, minute: 2026-01-05T10:01:00Z, share: 0.2}]

  - name: late events raise no second alert
    steps:
      - file: input.log
      - advance: 1m
      - expect: {webhook: {count: 1}}
      - file: input.log
    expect: {webhook: []}
