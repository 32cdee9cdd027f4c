# With `order: explicit` you write the event graph, and clpipe checks that no edge is missing.
# Remove an id from an `after` to see the error. `clpipe plan` shows the graph.
clpipe: 1
order: explicit
params: {n: 4096}
kernels: [../kernels/arithmetic.cl]
buffers:
  x: {type: int, shape: n, init: {random: [-1000, 1000], seed: 1}}
  doubled: {like: x}
  squared: {like: x}
  tripled: {like: x}
  result: {like: x}
steps:
  - {id: fork, run: scale, args: [x, 2, doubled], global: n}
  - {id: left, after: [fork], run: square, args: [doubled, squared], global: n}
  - {id: right, after: [fork], run: scale, args: [doubled, 3, tripled], global: n}
  - {id: join, after: [left, right], run: subtract, args: [squared, tripled, result], global: n}
  - expect: result
    equals: i -> 4 * x[i] * x[i] - 6 * x[i]
