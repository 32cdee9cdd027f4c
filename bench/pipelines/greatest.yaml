params: {count: 1}
buffers:
  x: {type: float, shape: count, init: 1}
steps:
  - {fill: "x[count // 2]", with: 2}
  - assert: max(x) == 2
