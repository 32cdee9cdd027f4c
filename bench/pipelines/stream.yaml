params: {count: 256, input: in.npy}
kernels: [../kernels.cl]
buffers:
  x: {type: float, shape: count, init: {file: "${input}"}}
steps:
  - {run: affine, args: [x], global: count, local: 256}
  - {save: x, to: out/x.npy}
