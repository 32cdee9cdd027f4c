params: {name: product, n: 1024, width: 1024, height: 1024}
kernels: [{source: kernels.cl}]
buffers:
  a: {type: float, shape: [n, n], init: {random: [0, 1], seed: 1}}
  b: {like: a, init: {random: [0, 1], seed: 2}}
  c: {like: a, init: 0}
steps:
  - {run: "${name}", args: [c, a, b, n], global: [width, height], local: [32, "min(height, 8)"]}
  - {save: c, to: c.bin}
cases:
  - {name: product}
  - {name: gram, params: {name: gram}}
  - {name: row_norms, params: {name: row_norms, n: 4096, width: 4096, height: 1}}
  - {name: column_sums, params: {name: column_sums, n: 4096, width: 4096, height: 1}}
  - {name: rotate_rows, params: {name: rotate_rows, n: 4000, width: 131072, height: 1}}
  - {name: stencil, params: {name: stencil, n: 4096, width: 4096, height: 4096}}
