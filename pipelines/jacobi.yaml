# Jacobi iteration until the device's data says that it has converged.
# The check puts the solution back into the equations.
clpipe: 1
params: {n: 4096, diagonal: 2.5, tolerance: 1e-5}
kernels: [../kernels/jacobi.cl]
buffers:
  b: {type: float, shape: n, init: {random: [-1, 1], seed: 1}}
  x: {like: b, init: 0}
  next: {like: b}
  change: {like: b}
steps:
  - do:
      - {run: sweep, args: [b, diagonal, x, next, change], global: n}
      - swap: [x, next]
    until: max(change) < tolerance
    max: 1000
  - expect: b
    equals: i -> diagonal * x[i] - if(i > 0, x[i - 1], 0) - if(i < n - 1, x[i + 1], 0)
    abs: 10 * tolerance
