# Draws the pictures that photos.yaml reads. They are this pipeline's goldens, so after a change
# `clpipe test --update-golden pipelines/landscapes.yaml` draws them again.
clpipe: 1
kernels: [../kernels/landscape.cl]
images:
  picture: {order: rgba, type: unorm_int8, size: [192, 128]}
x-draw: &draw {run: landscape, global: [picture.width, picture.height]}
steps:
  - <<: *draw
    args: [picture, [0.35, 0.45, 0.75], [1, 0.8, 0.65], [0.12, 0.18, 0.35], [0.4, 0.42], 0]
  - {expect: picture, golden: photos/dawn.png, psnr: 50}
  - <<: *draw
    args: [picture, [0.15, 0.45, 0.9], [0.75, 0.9, 0.95], [0.05, 0.3, 0.15], [1.1, 0.2], 2]
  - {expect: picture, golden: photos/noon.png, psnr: 50}
  - <<: *draw
    args: [picture, [0.2, 0.1, 0.4], [1, 0.5, 0.3], [0.12, 0.04, 0.2], [0.95, 0.44], 4]
  - {expect: picture, golden: photos/dusk.png, psnr: 50}
