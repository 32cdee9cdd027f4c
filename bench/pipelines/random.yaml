params: {count: 1}
buffers:
  x: {type: float, shape: count, init: {random: [0, 1], seed: 7}}
steps:
  - assert: x[count - 1] >= 0 and x[count - 1] < 1
