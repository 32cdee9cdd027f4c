# Heat diffusion between two buffers that swap names, with a PNG saved for each frame.
# The plate starts as a wave, which keeps its shape and fades at a known rate.
clpipe: 1
params: {rows: 96, cols: 128, frames: 4, steps_per_frame: 50, rate: 0.2}
let:
  down: 3 * pi / rows
  across: 5 * pi / cols
  fade: pow(1 - 2 * rate * (2 - cos(down) - cos(across)), frames * steps_per_frame)
constraints: [rate <= 0.25]
kernels: [../kernels/heat.cl]
buffers:
  plate:
    type: float
    shape: [rows, cols]
    init: (r, c) -> 0.5 + 0.5 * cos(down * (r + 0.5)) * cos(across * (c + 0.5))
  next: {like: plate}
steps:
  - for: frame in range(frames)
    do:
      - for: t in range(steps_per_frame)
        do:
          - {run: diffuse, args: [plate, next, rate], global: [cols, rows]}
          - swap: [plate, next]
      - save: plate
        to: heat/${frame:02}.png
        scale: 255
  - expect: plate
    equals: (r, c) -> 0.5 + 0.5 * fade * cos(down * (r + 0.5)) * cos(across * (c + 0.5))
    abs: 1e-4
