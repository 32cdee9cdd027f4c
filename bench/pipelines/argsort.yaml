params: {count: 1}
buffers:
  x: {type: float, shape: count, init: {random: [0, 1], seed: 7}}
  order: {type: long, shape: count}
steps:
  - {fill: order, with: argsort(x)}
  - assert: x[order[0]] <= x[order[count // 2]] <= x[order[count - 1]]
