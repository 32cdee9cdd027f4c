"""Long series of launches, which a device other than a CPU is fed from a second thread."""

import pytest
from conftest import BINARY

FED = {"CLPIPE_STAGED_TRANSFERS": "1"}
SERIES = """
    kernels:
      - code: |
          kernel void mix_in(global const uint* src, global uint* dst, uint value) {
            size_t i = get_global_id(0);
            dst[i] = (src[i] * 31 + value) % 65521;
          }
    buffers:
      a: {type: uint, shape: 4, init: 1}
      b: {like: a, init: 1}
      c: {like: a, init: 1}
    steps:
      - set: {wanted: 1, beside: 1}
      - for: t in range(6000)
        do:
          - {id: mixing, run: mix_in, args: [a, b, t], global: 4}
          - swap: [a, b]
          - {run: mix_in, args: [c, c, t // 100], global: 1 + t // 1500}
          - set: {wanted: (wanted * 31 + t) % 65521, beside: (beside * 31 + t // 100) % 65521}
          - if: t % 777 == 0
            assert: a[3] == wanted
      - {expect: a, equals: wanted}
      - assert: c[0] == beside
    """


def test_every_launch_gets_its_own_values_in_order(clpipe):
    clpipe.run(SERIES, env=FED).clean("12000 launches")


@pytest.mark.parametrize("call", ["clEnqueueNDRangeKernel", "clSetKernelArg"])
def test_a_refused_launch_names_its_step(clpipe, call):
    layer = {"OPENCL_LAYERS": str(BINARY.parent / "tests" / "fault_layer.so"), "FAULT_CALL": f"{call}:3001"}
    result = clpipe.run(SERIES, env=FED | layer).check(3, call, "CL_OUT_OF_HOST_MEMORY", "p.yaml:")
    assert result.codes == ["driver-error"]
