params: {count: 1}
buffers:
  x: {type: float, shape: count, init: i -> 0.5 * i + 1}
steps:
  - assert: x[count - 1] == float(0.5 * (count - 1) + 1)
