# Running sums in three launches: within each group, over the groups' totals, and the two added.
clpipe: 1
params: {n: 50000, group: 256}
let:
  blocks: cdiv(n, group)
constraints: [blocks <= group]
kernels: [../kernels/scan.cl]
buffers:
  values: {type: int, shape: n, init: {random: [1, 100], seed: 1}}
  sums: {like: values}
  totals: {type: int, shape: blocks}
  carried: {like: totals}
  total: {type: int, shape: 1}
steps:
  - {run: scan_groups, args: [values, n, sums, totals, local(group)], groups: blocks, local: group}
  - {run: scan_groups, args: [totals, blocks, carried, total, local(group)], groups: 1, local: group}
  - {run: add_earlier_groups, args: [sums, n, carried], groups: blocks, local: group}
  - expect: sums
    equals: i -> values[i] + if(i == 0, 0, sums[i - 1])
  - assert: total[0] == sum(values)
