structs:
  Draws: {c: char, u: ushort, i: int, l: ulong, h: half, f: float, d: double, v: float3}
buffers:
  uniform: {type: Draws, shape: 2051, init: {random: [3, 100], seed: 7}}
  normal: {type: Draws, shape: 2051, init: {normal: [60, 9], seed: 0x123456789}}
  unseeded: {type: float2, shape: 9, init: {random: [-1, "float2(640, 480)"]}}
  widest: {type: ulong, shape: 9, init: {random: [0, 0x1p64], seed: 1}}
  redrawn: {type: uint, shape: 33, init: {random: [0, 0x80000001], seed: 2}}
  fields: {type: Draws, shape: 5, init: {fields: {v: {normal: [0, 1], seed: 3}, i: {random: [-9, 9], seed: 3}}}}
steps:
  - {expect: "uniform[0:9]", golden: seeded/uniform-first.npy}
  - {expect: "uniform[2044:]", golden: seeded/uniform-last.npy}
  - {expect: "normal[0:9]", golden: seeded/normal-first.npy}
  - {expect: "normal[2044:]", golden: seeded/normal-last.npy}
  - {expect: unseeded, golden: seeded/unseeded.npy}
  - {expect: widest, golden: seeded/widest.npy}
  - {expect: redrawn, golden: seeded/redrawn.npy}
  - {expect: fields, golden: seeded/fields.npy}
