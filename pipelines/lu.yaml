# Blocked LU factorisation. Launches shrink and move by `offset`; the last ones are empty and skipped.
# The check multiplies the two factors again.
clpipe: 1
params: {n: 128, block: 8}
constraints: [n % block == 0]
kernels:
  - source: ../kernels/lu.cl
    defines: {N: n, BLOCK: block}
buffers:
  matrix:
    type: float
    shape: [n, n]
    init: (r, c) -> sin(r * c + r) + if(r == c, n, 0)
  factors: {like: matrix, init: matrix}
  product: {like: matrix}
steps:
  - for: k in range(0, n, block)
    do:
      - set: {done: k + block, rest: n - done}
      - {run: factor_block, args: [factors, k], global: block, local: block}
      - {run: solve_panels, args: [factors, k], offset: done, global: rest, local: block}
      - {run: update_rest, args: [factors, k], offset: [done, done], global: [rest, rest], local: [block, block]}
  - {run: multiply_factors, args: [factors, product], global: [n, n]}
  - {expect: product, equals: matrix, abs: 1e-4, rel: 1e-5}
