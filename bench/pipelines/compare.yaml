params: {count: 1}
buffers:
  got: {type: float, shape: count, init: 1.0000001}
  wanted: {like: got, init: 1}
steps:
  - {expect: got, equals: wanted, rel: 1e-6}
