clpipe: 1
description: The size of a text under a Huffman code. Kernels count and measure; a host function builds the tree.
params: {levels: 12}
let: {n: 2 ** levels}
kernels: [../kernels/huffman.cl]
host: [../kernels/huffman.c]
buffers:
  # Symbol s comes 2 ** s times, and one more symbol comes once, so the best code is known.
  text: {type: uchar, shape: n, init: i -> floor(log2(i + 1.25))}
  counts: {type: uint, shape: 256, init: 0}
  lengths: {type: uchar, shape: 256, access: read_only}
  bits: {type: uint, shape: n}
steps:
  - {run: count_symbols, args: [text, counts], global: n}
  - {run: code_lengths, args: [counts, lengths]}
  - {run: measure, args: [text, lengths, bits], global: n}
  - {expect: "lengths[0:levels]", equals: s -> levels - s}
  - assert: sum(bits) == 2 * n - 2
