cases:
  - name: the words of a batch are counted together
    input: ["Mill, mill!", "", "  race"]
    expect:
      show: {order: any, events: [{word: mill, count: 2}, {word: race, count: 1}]}
