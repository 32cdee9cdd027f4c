structs:
  Body: {id: short, pos: float3, tags: "uchar[3]", mass: double}
buffers:
  ints: {type: long, shape: [2, 3], init: [[0, -1, 2], [0x7fffffffffffffff, -5, 6]]}
  floats: {type: float, shape: 6, init: [0.1, -0.0, nan, inf, 1e-40, 3e38]}
  halves: {type: half, shape: 3, init: [0.1, -2, 65504]}
  vectors: {type: float3, shape: 2, init: "i -> float3(i, i + 0.25, -1)"}
  bodies: {type: Body, shape: 2, init: [[1, [2, 3, 4], [5, 6, 7], 0.1], [-8, [9, 10, 11], [12, 13, 14], 1e300]]}
  grey: {type: ushort, shape: [2, 3], init: i -> 10000 * i}
images:
  photo: {order: rgba, type: unorm_int8, size: [3, 2], init: i -> 10 * i}
  deep: {order: rgba, type: unorm_int16, size: [3, 2], init: i -> 2000 * i + 1}
  light: {order: rgba, type: float, size: [3, 2], init: i -> 10 * i / 255}
steps:
  - for: kind in ["npy", "bin", "csv", "tsv", "txt"]
    do:
      - {expect: ints, golden: "goldens/ints.${kind}"}
      - {expect: floats, golden: "goldens/floats.${kind}"}
      - {expect: halves, golden: "goldens/halves.${kind}"}
      - {expect: vectors, golden: "goldens/vectors.${kind}"}
      - {expect: bodies, golden: "goldens/bodies.${kind}"}
      - {expect: photo, golden: "goldens/photo.${kind}"}
  - {expect: grey, golden: goldens/grey.png}
  - {expect: photo, golden: goldens/photo.png}
  - {expect: deep, golden: goldens/deep.png}
  - {expect: light, golden: goldens/light.png}
  - {expect: light, golden: goldens/light.npy}
