params: {count: 1}
buffers:
  x: {type: float, shape: count, init: 2}
steps:
  - assert: sum(x[k] * x[count - 1 - k] for k in range(count)) == 4 * count
