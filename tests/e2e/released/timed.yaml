params: {n: 1 << 20, bump: 1}
kernels:
  - code: |
      kernel void add(global int* a, int bump) { a[get_global_id(0)] += bump; }
buffers:
  a: {type: int, shape: n, init: 1}
  b: {like: a}
steps:
  - {run: add, args: [a, bump], global: n, local: 32, id: first}
  - {copy: a, to: b}
  - {print: "b[0:2]"}
  - {save: "b[0:2]", to: b.npy}
  - {expect: b, equals: 2}
cases:
  - {name: small}
  - {name: large, params: {n: 1 << 21}}
