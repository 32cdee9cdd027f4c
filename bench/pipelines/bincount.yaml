params: {count: 1}
buffers:
  keys: {type: int, shape: count, init: {random: [0, 1000], seed: 7}}
  counts: {type: long, shape: 1000}
steps:
  - {fill: counts, with: "bincount(keys, 1000)"}
  - assert: sum(counts) == count
