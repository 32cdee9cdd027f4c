"""Validating against a made-up device with tight limits, with no driver in sight."""

import json
import textwrap

LIMITS = {
    "version": "OpenCL 1.2", "opencl_c_version": "OpenCL C 1.2", "extensions": "", "address_bits": 64,
    "max_work_item_dimensions": 3, "max_work_item_sizes": [256, 256, 64], "max_work_group_size": 256,
    "global_mem_size": 4000000, "max_mem_alloc_size": 1000000, "mem_base_addr_align": 1024,
    "local_mem_size": 1024, "max_constant_buffer_size": 1024, "max_constant_args": 2,
    "max_parameter_size": 256, "image_support": True, "max_samplers": 1, "max_read_image_args": 2,
    "max_write_image_args": 1, "image2d_max_width": 64, "image2d_max_height": 32, "image3d_max_width": 16,
    "image3d_max_height": 16, "image3d_max_depth": 8, "image_max_array_size": 4,
}


def offline(clpipe, command, pipeline, *options, formats=None, **limits):
    """A limit of None is left out of the profile."""
    properties = {name: value for name, value in (LIMITS | limits).items() if value is not None}
    device = {"name": "tiny", "properties": properties, "image_formats": formats or {}}
    clpipe.write("tiny.json", json.dumps({"clpipe_profile": 1, "devices": [device]}))
    clpipe.write("p.yaml", pipeline)
    return clpipe(command, "p.yaml", "--profile", "tiny.json", *options,
                  env={"OCL_ICD_VENDORS": str(clpipe.folder)})


def validate(clpipe, pipeline, *options, **limits):
    return offline(clpipe, "validate", pipeline, *options, **limits)


def with_kernel(code, rest, settings=""):
    return f"kernels:\n  - {{{settings} code: {json.dumps(code)}}}\n{textwrap.dedent(rest)}"


def check_twins(clpipe, pipeline, right, wrong, code, *phrases, status=2, **limits):
    """With `right` in place of each @ the pipeline is clean, and with `wrong` it gets just `code`."""
    validate(clpipe, pipeline.replace("@", str(right)), **limits).clean()
    result = validate(clpipe, pipeline.replace("@", str(wrong)), **limits)
    assert result.codes == [code], result.output
    return result.check(status, *phrases)
