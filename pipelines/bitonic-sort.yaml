# Bitonic sort: two nested loops, the inner one counting down from the outer one's index.
clpipe: 1
params: {n: 16384}
constraints: [is_pow2(n)]
kernels: [../kernels/bitonic.cl]
buffers:
  keys: {type: uint, shape: n, init: {random: [0, 1e9], seed: 1}}
steps:
  - set: {checksum: sum(keys)}
  - for: stage in range(ilog2(n))
    do:
      - for: level in range(stage, -1, -1)
        do:
          - run: order_pairs
            args: {keys: keys, span: 2 << stage, gap: 1 << level}
            global: n / 2
  - expect: keys  # no key is below the one before it
    equals: i -> max(keys[i], keys[max(i - 1, 0)])
  - assert: sum(keys) == checksum
