params: {count: 1, input: in}
kernels: [../kernels.cl]
buffers:
  frame: {type: uchar, shape: [384, 512, 4]}
  result: {like: frame}
steps:
  - for: t in range(count)
    do:
      - {fill: frame, with: {file: "${input}/${t}.png"}}
      - {run: smooth, args: [frame, result], global: [512, 384], local: [16, 16]}
      - {save: result, to: "out/${t}.png"}
