params: {n: 64, step: 1, bump: 1.5, label: plain, flag: false}
kernels:
  - source: tuned.cl
buffers:
  a: {type: float, shape: n, init: 1}
steps:
  - {run: add, args: [a, step, bump], global: n, local: 32}
  - {expect: a, equals: 2.5}
tune:
  space: {step: [1, 2], bump: [1.5, -2.0], label: ["a, \"b\""], flag: [true]}
  metric: {items/s: n / seconds}
