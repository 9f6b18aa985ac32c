cases:
  - name: a minute has a row for each status, and a straggler gets a late one
    steps:
      - input: |
          192.0.2.4 - - [05/Jan/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 100 "-" "-"
          192.0.2.4 - - [05/Jan/2026:10:00:20 +0000] "GET / HTTP/1.1" 200 50 "-" "-"
          192.0.2.9 - - [05/Jan/2026:10:00:40 +0000] "POST /cart HTTP/1.1" 502 7 "-" "-"
      - advance: 1m
      - expect:
          show: [{path: /cart, status: 502}]
          stats:
            order: any
            events:
              - {window_start: 2026-01-05T10:00:00Z, status: 200, hits: 2, bytes: 150, failed: 0, late: null}
              - {window_start: 2026-01-05T10:00:00Z, status: 502, hits: 1, bytes: 7, failed: 1, late: null}
      - input: 192.0.2.4 - - [05/Jan/2026:10:00:59 +0000] "GET / HTTP/1.1" 200 1 "-" "-"
    expect:
      stats: [{status: 200, hits: 1, bytes: 1, late: true}]
