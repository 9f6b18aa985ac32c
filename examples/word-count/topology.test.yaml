cases:
  - name: case, punctuation and blank lines do not matter
    input: ["Mill, mill!", "", "...", "  race"]
    expect:
      show: {order: any, events: [{word: mill, count: 2}, {word: race, count: 1}]}

  - name: a total outlives a restart
    steps:
      - input: water
      - advance: 1s
      - expect: {show: [{word: water, count: 1}]}
      - restart
      - input: water water
    expect:
      show: [{word: water, count: 3}]
