# A sum in several passes. A host variable counts what is left, and `swap` feeds each pass to the next.
clpipe: 1
params: {n: 1000000, group: 128}
constraints: [is_pow2(group), group > 1]
kernels: [../kernels/reduce.cl]
buffers:
  values: {type: int, shape: n, init: {random: [1, 100], seed: 1}}
  partial: {like: values, init: values}
  next: {like: values}
steps:
  - set: {left: n}
  - while: left > 1
    do:
      - run: sum_groups
        args: [partial, left, next, local(group)]
        cover: left
        local: group
      - swap: [partial, next]
      - set:
          left: cdiv(left, group)
  - assert: partial[0] == sum(values)
