params: {n: 1, amount: 1}
kernels: [../kernels.cl]
buffers:
  src: {type: uint, shape: n, init: 0}
  dst: {like: src}
steps:
  - {run: add, args: [src, dst, amount], global: n}
