# Running sums in three launches: within each group, over the groups' totals, and the two added.
# To scan your own data: {call: scan.yaml, args: {values: mine, sums: result, check: false}}
clpipe: 1
params: {n: 50000, T: int, group: 256, check: true}
let:
  blocks: cdiv(n, group)
  exact: T(0.5) == 0  # the order of a sum matters only to floats
kernels:
  - source: ../kernels/scan.cl
    defines: {T: {text: "${T}"}}
buffers:
  values: {type: "${T}", shape: n, init: {random: [1, 100], seed: 1}}
  sums: {like: values}
  total: {type: "${T}", shape: 1}
  totals: {type: "${T}", shape: blocks}
  carried: {like: totals}
steps:
  - {run: scan_groups, args: [values, n, sums, totals, local(group)], groups: blocks, local: group}
  - {run: scan_totals, args: [totals, blocks, carried, local(group)], groups: 1, local: group}
  - {run: add_earlier_groups, args: [sums, n, carried], groups: blocks, local: group}
  - {copy: "carried[blocks - 1:]", to: total}
  - if: check and exact
    do:
      - expect: sums
        equals: i -> values[i] + if(i == 0, 0, sums[i - 1])
      - assert: total[0] == sum(values)
cases:
  - {name: default}
  - {params: {n: 1}}
  - {params: {n: 100001}}
