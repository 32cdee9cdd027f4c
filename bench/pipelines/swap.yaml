params: {count: 1}
kernels: [../kernels.cl]
buffers:
  now: {type: uint, shape: 256, init: 0}
  next: {like: now}
steps:
  - for: t in range(count)
    do:
      - {run: add, args: [now, next, t], global: 256, local: 256}
      - swap: [now, next]
  - expect: now
    equals: (count * (count - 1) // 2) % (1 << 32)
