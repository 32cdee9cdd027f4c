# The plate of heat.yaml, split between two devices with the same kernel. Each pass moves one row each way.
# Both names mean device 0 so that it runs anywhere. Give `--device lower=1` to use a second one.
clpipe: 1
params: {rows: 96, cols: 128, passes: 200, rate: 0.2, upper_share: 1}
let:
  down: 3 * pi / rows
  across: 5 * pi / cols
  fade: pow(1 - 2 * rate * (2 - cos(down) - cos(across)), passes)
constraints: [rate <= 0.25]
devices: {upper: 0, lower: 0}
kernels: [../kernels/heat.cl]
buffers:
  plate:
    type: float
    shape: [rows, cols]
    init: (r, c) -> 0.5 + 0.5 * cos(down * (r + 0.5)) * cos(across * (c + 0.5))
  next: {like: plate}
steps:
  - for: t in range(passes)
    do:
      - {run: diffuse, args: [plate, next, rate], global: [cols, rows], device: {upper: upper_share, lower: 1}}
      - swap: [plate, next]
  - expect: plate
    equals: (r, c) -> 0.5 + 0.5 * fade * cos(down * (r + 0.5)) * cos(across * (c + 0.5))
    abs: 1e-4
