cases:
  - name: each user has a row for each hour
    file: input.ndjson
    expect:
      show:
        order: any
        events:
          - {window_start: 2026-01-05T10:00:00Z, user.id: 7, events: 2, purchases: 1, spent: 19.5}
          - {window_start: 2026-01-05T10:00:00Z, user.id: 8, events: 1, purchases: 0, spent: 0}
          - {window_start: 2026-01-05T11:00:00Z, user.id: 7, events: 1, purchases: 0, spent: 0}

  - name: broken JSON is set aside
    input: '{"user": '
    expect: {show: []}
    dead_letters: [{component: parse}]
