# A sum in several passes. A host variable counts what is left, and `swap` feeds each pass to the next.
# To sum your own data: {call: reduce.yaml, args: {values: mine, total: result, check: false}}
clpipe: 1
params: {n: 1000000, T: int, group: 128, check: true}
let:
  exact: T(0.5) == 0  # the order of a sum matters only to floats
constraints: [is_pow2(group), group > 1]
kernels:
  - source: ../kernels/reduce.cl
    defines: {T: {text: "${T}"}}
buffers:
  values: {type: "${T}", shape: n, init: {random: [1, 100], seed: 1}}
  total: {type: "${T}", shape: 1}
  partial: {type: "${T}", shape: cdiv(n, group)}
  next: {like: partial}
steps:
  - {run: sum_groups, args: [values, n, partial, local(group)], cover: n, local: group}
  - set: {left: len(partial)}
  - while: left > 1
    do:
      - run: sum_groups
        args: [partial, left, next, local(group)]
        cover: left
        local: group
      - swap: [partial, next]
      - set:
          left: cdiv(left, group)
  - {copy: "partial[0:1]", to: total}
  - {assert: "total[0] == sum(values)", if: check and exact}
cases:
  - {name: default}
  - {params: {n: 1}}
  - {params: {n: 129}}
