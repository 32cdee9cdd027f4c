# Blurs each photo in a folder, finds its edges and counts their strengths.
# The edges are compared with goldens, which `clpipe test --update-golden` writes.
clpipe: 1
params: {width: 192, height: 128}
kernels: [../kernels/photo.cl]
images:
  photo: {order: rgba, type: unorm_int8, size: [width, height]}
  across: {order: rgba, type: float, size: [width, height]}
  blurred: {like: across}
samplers:
  edge: {addressing: clamp_to_edge}
buffers:
  weights: {type: float, shape: 5, init: [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]}
  edges: {type: uchar, shape: [height, width]}
  counts: {type: uint, shape: 256}
  weighted: {like: counts}
steps:
  - for: f in files("photos/*.png")
    do:
      - {fill: photo, with: {file: "${f}"}}
      - {run: blur, args: [photo, edge, [1, 0], weights, 2, across], global: [width, height]}
      - {run: blur, args: [across, edge, [0, 1], weights, 2, blurred], global: [width, height]}
      - {run: sobel, args: [blurred, edge, edges], global: [width, height]}
      - {fill: counts, with: 0}
      - {run: histogram, args: [edges, counts], global: len(edges)}
      - {save: blurred, to: "blurred/${stem(f)}.png"}
      - {save: edges, to: "edges/${stem(f)}.png"}
      - {save: counts, to: "histograms/${stem(f)}.csv"}
      - {expect: edges, golden: "goldens/${stem(f)}-edges.png", abs: 1}
      - fill: weighted
        with: level -> level * counts[level]
      - assert: sum(counts) == width * height and sum(weighted) == sum(edges)
