params: {count: 1, rounds: 50000}
kernels: [../kernels.cl]
buffers:
  a: {type: uint, shape: 32, init: 0}
  b: {type: uint, shape: 32, init: 0}
  c: {type: uint, shape: 32, init: 0}
  d: {type: uint, shape: 32, init: 0}
  e: {type: uint, shape: 32, init: 0}
  f: {type: uint, shape: 32, init: 0}
  g: {type: uint, shape: 32, init: 0}
  h: {type: uint, shape: 32, init: 0}
steps:
  - for: t in range(count)
    do:
      - {run: spin, args: [a, 1, rounds], global: 32, local: 32}
      - {run: spin, args: [b, 1, rounds], global: 32, local: 32}
      - {run: spin, args: [c, 1, rounds], global: 32, local: 32}
      - {run: spin, args: [d, 1, rounds], global: 32, local: 32}
      - {run: spin, args: [e, 1, rounds], global: 32, local: 32}
      - {run: spin, args: [f, 1, rounds], global: 32, local: 32}
      - {run: spin, args: [g, 1, rounds], global: 32, local: 32}
      - {run: spin, args: [h, 1, rounds], global: 32, local: 32}
  - {expect: a, equals: count * rounds}
  - {expect: b, equals: count * rounds}
  - {expect: c, equals: count * rounds}
  - {expect: d, equals: count * rounds}
  - {expect: e, equals: count * rounds}
  - {expect: f, equals: count * rounds}
  - {expect: g, equals: count * rounds}
  - {expect: h, equals: count * rounds}
