params: {count: 1, features: 34, clusters: 5}
buffers:
  points: {type: float, shape: [count, features], init: 3}
  centres: {type: float, shape: [clusters, features], init: "c, f -> c"}
  nearest: {type: int, shape: count}
steps:
  - fill: nearest
    with: >-
      p -> argmin(sum((points[p, f] - centres[c, f]) ** 2 for f in range(features))
                  for c in range(clusters))
  - assert: nearest[count - 1] == 3
