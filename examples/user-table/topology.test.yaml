cases:
  - name: each user's hour goes to the topic in between
    to: events
    file: ../events-per-user/input.ndjson
    expect:
      between:
        order: any
        events:
          - {window_start: 2026-01-05T10:00:00Z, user.id: 7, events: 2}
          - {window_start: 2026-01-05T10:00:00Z, user.id: 8, events: 1}
          - {window_start: 2026-01-05T11:00:00Z, user.id: 7, events: 1}

  - name: a row of that topic goes to the table
    to: counts
    input: '{"window_start":"2026-01-05T10:00:00Z","user":{"id":7},"events":2}'
    expect:
      table: [{window_start: 2026-01-05T10:00:00Z, user.id: 7, events: 2}]
