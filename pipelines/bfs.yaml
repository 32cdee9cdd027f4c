# Breadth-first search. `Node` comes from the kernel source, and each launch's size from the one before.
# The graph is a binary tree plus edges that lead back up, so every depth is known.
clpipe: 1
params: {n: 10000}
kernels: [../kernels/bfs.cl]
buffers:
  nodes:
    type: Node
    shape: n
    init:
      fields: {first_edge: i -> 3 * i, degree: i -> 2 + i % 2}
  edges:
    type: uint
    shape: [n, 3]
    init: (i, e) -> if(e < 2, (2 * i + 1 + e) % n, i // 3)
  depths:
    type: int
    shape: n
    init: i -> if(i == 0, 0, -1)
  frontier: {type: uint, shape: n, init: 0}
  next: {like: frontier}
  found: {type: uint, shape: 1}
steps:
  - set: {width: 1, depth: 1}
  - while: width > 0
    max: n
    do:
      - {fill: found, with: 0}
      - {run: expand, args: [nodes, edges, frontier, depth, depths, next, found], global: width, local: 1}
      - swap: [frontier, next]
      - set:
          width: found[0]
          depth: depth + 1
  - expect: depths
    equals: i -> ilog2(i + 1)
