params: {count: 1}
kernels: [../kernels.cl]
buffers:
  x: {type: uint, shape: 256, init: 0}
steps:
  - for: t in range(count)
    do:
      - {run: increment, args: [x], global: 256, local: 256}
  - {expect: x, equals: count}
