params: {count: 1}
buffers:
  x: {type: float, shape: count, init: {random: [0, 1], seed: 7}}
  sorted: {like: x}
steps:
  - {fill: sorted, with: sort(x)}
  - assert: sorted[0] <= sorted[count // 2] <= sorted[count - 1]
