# k-means until no label changes. The points lie in k clouds on a circle, which it has to find.
clpipe: 1
params: {n: 5000, k: 5}
let:
  apart: 2 * pi / k
kernels: [../kernels/kmeans.cl]
buffers:
  clouds:
    type: float2
    shape: k
    init: c -> float2(k * cos(c * apart), k * sin(c * apart))
  noise: {type: float2, shape: n, init: {random: [-1, 1], seed: 1}}
  points:
    like: noise
    init: i -> clouds[i % k] + noise[i]
  centres:  # a poor first guess
    like: clouds
    init: c -> float2(cos((c + 0.45) * apart), sin((c + 0.45) * apart))
  labels: {type: int, shape: n, init: -1}
  changed: {type: int, shape: 1}
steps:
  - do:
      - {fill: changed, with: 0}
      - {run: assign, args: [points, centres, k, labels, changed], global: n}
      - {run: recentre, args: [points, labels, n, centres], global: k}
    until: changed[0] == 0
    max: 100
  - {expect: labels, equals: i -> i % k}
  - {expect: centres, equals: clouds, abs: 2 * sqrt(k / n)}
