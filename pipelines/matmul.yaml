# A tiled matrix product, with the tile size as a define.
# `clpipe test` checks every tile size, and `clpipe bench` ranks them.
clpipe: 1
params: {rows: 150, inner: 70, cols: 110, tile: 16}
let:
  sum_k: inner * (inner - 1) / 2
  sum_k2: sum_k * (2 * inner - 1) / 3
kernels:
  - source: ../kernels/matmul.cl
    defines: {TILE: tile}
buffers:
  a:
    type: float
    shape: [rows, inner]
    init: (r, k) -> r + k
  b:
    type: float
    shape: [inner, cols]
    init: (k, c) -> k + 2 * c
  product: {type: float, shape: [rows, cols]}
steps:
  - run: matmul
    args: [a, b, product, rows, inner, cols]
    cover: [cols, rows]
  - expect: product
    equals: (r, c) -> sum_k2 + (r + 2 * c) * sum_k + 2 * r * c * inner
    rel: 1e-4
cases:
  - matrix: {tile: [4, 8, 16]}
