# Bitonic sort: two nested loops, the inner one counting down from the outer one's index.
# To sort your own data: {call: bitonic-sort.yaml, args: {keys: mine, check: false}}
clpipe: 1
params: {n: 16384, T: uint, check: true}
let:
  padded: next_pow2(n)
  exact: T(0.5) == 0  # the order of a sum matters only to floats
kernels:
  - source: ../kernels/bitonic.cl
    defines: {T: {text: "${T}"}}
buffers:
  keys: {type: "${T}", shape: n, init: {random: [0, 1e9], seed: 1}}
steps:
  - {set: {checksum: sum(keys)}, if: check and exact}
  - for: stage in range(ilog2(padded))
    do:
      - for: level in range(stage, -1, -1)
        do:
          - run: order_pairs
            args: {keys: keys, count: n, gap: 1 << level, from_ends: level == stage}
            global: padded / 2
  - expect: keys  # no key is below the one before it
    equals: i -> max(keys[i], keys[max(i - 1, 0)])
    if: check
  - {assert: sum(keys) == checksum, if: check and exact}
cases:
  - {name: default}
  - {params: {n: 1}}
  - {params: {n: 1000}}
