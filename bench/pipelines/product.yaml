params: {count: 1}
buffers:
  a: {type: float, shape: [count, count], init: 2}
  b: {like: a, init: 3}
  c: {like: a}
steps:
  - fill: c
    with: r, col -> sum(a[r, k] * b[k, col] for k in range(count))
  - assert: c[count - 1, 0] == 6 * count
