cases:
  - name: a session ends when the events have moved a gap past it
    flush: false
    input: |
      {"meta": {"at": "2026-01-05T10:00:00Z"}, "user": {"id": 7}}
      {"meta": {"at": "2026-01-05T10:20:00Z"}, "user": {"id": 7}}
      {"meta": {"at": "2026-01-05T10:45:00Z"}, "user": {"id": 8}}
      {"meta": {"at": "2026-01-05T10:50:00Z"}, "user": {"id": 8}}
    steps:
      - advance: 1s
    expect:
      show: [{user: 7, start: 2026-01-05T10:00:00Z, seconds: 1200, events: 2}]

  - name: a session outlives a restart, and ends in silence
    start: 2026-01-05T10:00:00Z
    flush: false
    steps:
      - input: '{"meta": {"at": "2026-01-05T10:00:00Z"}, "user": {"id": 7}}'
      - restart
      - advance: 29m
      - expect: {show: []}
      - advance: 2m
    expect:
      show: [{user: 7, events: 1}]

  - name: an event out of order joins two sessions
    input: |
      {"meta": {"at": "2026-01-05T10:00:00Z"}, "user": {"id": 7}}
      {"meta": {"at": "2026-01-05T10:40:00Z"}, "user": {"id": 7}}
      {"meta": {"at": "2026-01-05T10:20:00Z"}, "user": {"id": 7}}
    expect:
      show: [{user: 7, seconds: 2400, events: 3}]

  - name: an event whose session is over goes on the late stream
    steps:
      - input: |
          {"meta": {"at": "2026-01-05T12:00:00Z"}, "user": {"id": 7}}
          {"meta": {"at": "2026-01-05T12:01:00Z"}, "user": {"id": 7}}
      - advance: 1s
      - input: '{"meta": {"at": "2026-01-05T10:00:00Z"}, "user": {"id": 8}}'
    expect:
      show: [{user: 7}]
      stragglers: [{user.id: 8}]
