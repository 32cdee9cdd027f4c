"""The rules on images and samplers: each mistake with its message, beside a twin that stays silent."""

import pytest

from offline import check_twins, validate, with_kernel

COPY = """kernel void k(read_only image2d_t src, write_only image2d_t dst) {
    write_imagef(dst, (int2)0, read_imagef(src, (int2)0)); }"""


def declared(keys):
    return f"images: {{m: {{{keys}}}}}\nsteps: [{{print: 1}}]"


def copying(first="", second="", args="a, b"):
    return with_kernel(COPY, f"""
        images:
          a: {{order: rgba, size: [4, 4], init: 0, {first or "type: float"}}}
          b: {{order: rgba, type: float, {second or "size: [4, 4]"}}}
        steps: [{{run: k, args: [{args}], global: 1}}]""")


@pytest.mark.parametrize("keys, limit, phrase", [
    ("size: @", 64, "65 pixels wide, but tiny allows 64 for a 1d image"),
    ("size: [4, @]", 32, "33 pixels high, but tiny allows 32"),
    ("size: [4, 4, @]", 8, "9 pixels deep, but tiny allows 8"),
    ("size: [4, @], kind: 1d_array", 4, "5 layers deep, but tiny allows 4"),
    ("size: [64, 32, @], kind: 2d_array", 4, "5 layers deep"),
])
def test_image_size(clpipe, keys, limit, phrase):
    check_twins(clpipe, declared("order: r, type: float, " + keys), limit, limit + 1, "image-size", phrase)


@pytest.mark.parametrize("order, right, wrong, phrase", [
    ("rgb", "unorm_short_565", "unorm_int8", "use `order: rgba`"),
    ("rgba", "float", "unorm_short_555", "use `order: rgb`"),
    ("bgra", "unorm_int8", "float", "goes only with snorm_int8, unorm_int8, signed_int8 or unsigned_int8"),
    ("intensity", "float", "signed_int32", "OpenCL has no image format intensity signed_int32"),
])
def test_image_format(clpipe, order, right, wrong, phrase):
    check_twins(clpipe, declared(f"order: {order}, type: @, size: [4, 4]"), right, wrong, "image-format", phrase)


def test_the_devices_list_of_formats(clpipe):
    formats = {"2d": {"read_only": ["rgba signed_int32", "rgba unorm_int8", "rgba float", "r float"],
                      "write_only": ["rgba unorm_int8"]}}
    check_twins(clpipe, declared("order: @, type: float, size: [4, 4]"), "r", "intensity",
                "unsupported-image-format", "tiny has no 2d images of format intensity float",
                "r float, rgba float or rgba unorm_int8", formats=formats)
    validate(clpipe, copying(), formats=formats).check(2, "but not for a write_only parameter")
    validate(clpipe, copying()).clean("not checked: the format rgba float")


def test_no_image_support(clpipe):
    result = validate(clpipe, copying(), image_support=False)
    assert result.codes == ["no-image-support"], result.output
    result.check(2, "'a' is an image, but tiny has no image support")


def test_argument_counts(clpipe):
    validate(clpipe, copying(), max_read_image_args=0).check(
        2, "[image-argument-count]: 'k' has 1 read_only image parameter, but tiny allows 0")
    two = with_kernel("kernel void k(sampler_t p, sampler_t q) {}",
                      "samplers: {s: {}}\nsteps: [{run: k, args: [s, s], global: 1}]")
    validate(clpipe, two, max_samplers=2).clean()
    validate(clpipe, two).check(2, "[sampler-count]: 'k' has 2 sampler parameters, but tiny allows 1")


def test_binding_images(clpipe):
    check_twins(clpipe, copying(second="size: [4, 4], kind: @"), "2d", "1d_array", "image-kind",
                "'b' is a 1d_array image, but the parameter 'dst' is an image2d_t")
    check_twins(clpipe, copying(first="type: @"), "unorm_int8", "unsigned_int8", "image-function",
                "'a' has unsigned_int8 channels, for which read_imagef is undefined", "call read_imageui")
    check_twins(clpipe, copying(args="a, @"), "b", "a", "image-in-place",
                "'a' is both read as 'src' and written as 'dst'")
    check_twins(clpipe, copying(second="size: [4, 4], access: @"), "write_only", "read_only",
                "access-conflict", "'k' writes 'b', which is read_only")


def sampling(call, sampler, channels="float", constant=""):
    return with_kernel(f"{constant} kernel void k(read_only image2d_t m, sampler_t s, global float* y) "
                       f"{{ *y = {call}.x; }}", f"""
        images: {{m: {{order: r, type: {channels}, size: [4, 4], init: 0}}}}
        samplers: {{s: {{{sampler}}}}}
        buffers: {{y: {{type: float, shape: 1}}}}
        steps: [{{run: k, args: [m, s, y], global: 1}}]""")


def test_samplers(clpipe):
    check_twins(clpipe, sampling("read_imagef(m, s, (float2)0)", "addressing: repeat, normalized: @"),
                "true", "false", "sampler-addressing", "repeat is undefined without normalized coordinates")
    check_twins(clpipe, sampling("read_imagei(m, s, (float2)0)", "filter: @", "signed_int8"),
                "nearest", "linear", "sampler-filter", "read_imagei reads integers", "`filter: nearest`")
    check_twins(clpipe, sampling("read_imagef(m, s, (@2)0)", "normalized: true"), "float", "int",
                "sampler-coordinates", "integer coordinates is undefined when 's' is normalized")


def test_a_sampler_that_is_a_constant_of_the_source(clpipe):
    constant = "constant sampler_t c = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_@;"
    check_twins(clpipe, sampling("read_imageui(m, c, (float2)0)", "", "unsigned_int8", constant),
                "NEAREST", "LINEAR", "sampler-filter", "`CLK_FILTER_NEAREST`", max_samplers=2)


EMBEDDED = {"profile": "EMBEDDED_PROFILE"}


def test_a_sampler_needs_image_support(clpipe):
    pipeline = "samplers: {s: {}}\nsteps: [{print: 1}]"
    validate(clpipe, pipeline).clean()
    validate(clpipe, pipeline, image_support=False).check(2, "[no-image-support]: 's' is a sampler")


def reading(sampler, channels="float"):
    return with_kernel(
        "kernel void k(read_only image2d_t m, sampler_t s, global float4* out) {"
        " const sampler_t own = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;"
        " *out = read_imagef(m, s, (float2)1) + read_imagef(m, own, (float2)1); }", f"""
        images: {{m: {{order: rgba, type: {channels}, size: [4, 4], init: 0}}}}
        samplers: {{s: {{{sampler}}}}}
        buffers: {{out: {{type: float4, shape: 1}}}}
        steps: [{{run: k, args: [m, s, out], global: 1}}]""")


def test_samplers_in_the_source_count_too(clpipe):
    validate(clpipe, reading(""), max_samplers=2).clean()
    validate(clpipe, reading("")).check(0, "warning[sampler-count]: 'k' uses 2 samplers, but tiny allows 1")


@pytest.mark.parametrize("channels", ["float", "half_float"])
def test_an_old_embedded_device_does_not_filter_floats(clpipe, channels):
    pipeline = reading("filter: linear", "@")
    check_twins(clpipe, pipeline, "unorm_int8", channels, "sampler-filter", "'s' is linear", status=0,
                max_samplers=2, **EMBEDDED)
    for device in ({"profile": "FULL_PROFILE"}, EMBEDDED | {"version": "OpenCL 2.0"}):
        validate(clpipe, pipeline.replace("@", channels), max_samplers=2, **device).clean()


def test_images_that_an_embedded_device_may_lack(clpipe):
    pipeline = with_kernel("kernel void k(@ m) {}", "steps: [{print: 1}]")
    check_twins(clpipe, pipeline, "read_only image2d_array_t", "write_only image2d_array_t", "missing-feature",
                "cles_khr_2d_image_array_writes", status=0, **EMBEDDED)
    writing = pipeline.replace("@", "write_only image2d_array_t")
    validate(clpipe, writing, extensions="cles_khr_2d_image_array_writes", **EMBEDDED).clean()
    validate(clpipe, writing, profile="FULL_PROFILE").clean()
    check_twins(clpipe, pipeline, "image2d_t", "image3d_t", "missing-feature", "has no 3D images",
                image3d_max_depth=0, **EMBEDDED)


def test_one_image_as_read_write_and_as_write_only(clpipe):
    pipeline = with_kernel("kernel void k(read_write image2d_t x, @ image2d_t y) {}", """
        images: {m: {order: rgba, type: float, size: [4, 4], init: 0}}
        steps: [{run: k, args: [m, m], global: 1}]""", "std: CL2.0,")
    check_twins(clpipe, pipeline, "read_write", "write_only", "image-in-place", "'m' is both", status=0,
                version="OpenCL 2.0", opencl_c_version="OpenCL C 2.0")
