params: {count: 1}
kernels: [../kernels.cl]
buffers:
  x: {type: uint, shape: 256, init: 0}
  unfinished: {type: uint, shape: 1}
steps:
  - do:
      - {fill: unfinished, with: 0}
      - {run: approach, args: [x, count, unfinished], global: 256, local: 256}
    until: unfinished[0] == 0
    max: count
  - {expect: x, equals: count}
