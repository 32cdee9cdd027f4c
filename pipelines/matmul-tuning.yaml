# A matrix product with five sizes to tune. On a GPU, add --set n=2048.
#   clpipe tune matmul-tuning.yaml --budget 40 --save best.json --picture search.svg
#   clpipe run matmul-tuning.yaml --tuned best.json
clpipe: 1
params: {n: 300, group_x: 8, group_y: 8, per_x: 1, per_y: 1, depth: 8}
let:
  tile_x: group_x * per_x
  tile_y: group_y * per_y
constraints:
  - group_x * group_y >= 32
  - max(tile_x, tile_y) <= 128
kernels:
  - source: ../kernels/matmul_blocked.cl
    defines: {GROUP_X: group_x, GROUP_Y: group_y, PER_X: per_x, PER_Y: per_y, DEPTH: depth}
buffers:
  a: {type: float, shape: [n, n], init: {random: [-1, 1], seed: 1}}
  b: {like: a, init: {random: [-1, 1], seed: 2}}
  product: {like: a}
steps:
  - id: multiply
    run: matmul_blocked
    args: [a, b, product, n, n, n]
    groups: ["cdiv(n, tile_x)", "cdiv(n, tile_y)"]
  - expect: product
    equals: (r, c) -> sum(a[r, k] * b[k, c] for k in range(n))
    abs: n * 1e-6
tune:
  space:
    group_x: [8, 16, 32]
    group_y: [4, 8, 16]
    per_x: [1, 2, 4, 8]
    per_y: [1, 2, 4, 8]
    depth: [8, 16, 32]
  time: [multiply]
  metric: {GFLOP/s: 2 * n ** 3 / seconds / 1e9}
