# A stencil whose cost for each cell is set by `work`. With `second: 0` it runs on one device.
params: {rows: 256, cols: 1024, passes: 40, work: 64, first: 1, second: 1}
devices: {a: 0, b: 1}
kernels:
  - defines: {WORK: work}
    code: |
      kernel void relax(global const float* now, global float* next) {
          int x = get_global_id(0), width = get_global_size(0);
          int y = get_global_id(1), height = get_global_size(1);
          float mean = 0.25f * (now[y * width + max(x - 1, 0)] + now[y * width + min(x + 1, width - 1)] +
                                now[max(y - 1, 0) * width + x] + now[min(y + 1, height - 1) * width + x]);
          // Newton's method for the root of its square gives the mean again, but takes time.
          float root = mean;
          for (int i = 0; i < WORK; ++i) root = 0.5f * (root + mean * mean / root);
          next[y * width + x] = root;
      }
buffers:
  now: {type: float, shape: [rows, cols], init: "(r, c) -> 2 + cos(8 * pi * (r + 0.5) / rows)"}
  next: {like: now}
steps:
  - for: t in range(passes)
    do:
      - {run: relax, args: [now, next], global: [cols, rows], local: [64, 1], device: {a: first, b: second}}
      - swap: [now, next]
  - expect: now
    equals: (r, c) -> 2 + pow(0.5 + 0.5 * cos(8 * pi / rows), passes) * cos(8 * pi * (r + 0.5) / rows)
    abs: 1e-3
cases:
  - matrix: {passes: "range(2, 14)"}
