params: {count: 1}
buffers:
  x: {type: int, shape: count, init: 3}
  sums: {like: x}
steps:
  - {fill: sums, with: cumsum(x)}
  - assert: sums[count - 1] == 3 * count
