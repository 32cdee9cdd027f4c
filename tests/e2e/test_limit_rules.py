"""The rules on a device's limits: each mistake with its message, beside a twin that stays silent."""

import pytest

from offline import check_twins, validate, with_kernel

TOUCH = "kernel void k(global int* a) { atomic_inc(a); }"
ONE_INT = "buffers: {a: {type: int, shape: 1, init: 0}}\n"


def launch(keys, code=TOUCH, settings=""):
    return with_kernel(code, f"{ONE_INT}steps: [{{run: k, args: [a], {keys}}}]", settings)


@pytest.mark.parametrize("keys, right, wrong, code, phrases", [
    ("global: 1024, local: @", 256, 512, "group-size",
     ["the work-group has 512 work-items, but tiny allows 256", "`local: 256`", "(-54)"]),
    ("global: [64, 64], local: [@, @]", 16, 32, "group-size",
     ["[32, 32] has 1024 work-items", "`local: [16, 16]`"]),
    ("global: 900, local: @", 225, 300, "group-size", ["`local: 225`"]),
    ("global: [1, 1, 128], local: [1, 1, @]", 64, 128, "group-side",
     ["128 work-items in z, but tiny allows 64", "`local: [1, 1, 64]`", "(-55)"]),
    ("global: @, local: 128", 1024, 1000, "uneven-groups",
     ["the global size 1000 is not a multiple of the work-group's 128", "round up to 1024", "`local: 125`"]),
    ("global: [32, @], local: [16, 16]", 32, 30, "uneven-groups", ["30 in y", "[32, 32]"]),
    ("global: 16, offset: 0xffffffffffffffff - @", 16, 15, "range-overflow", ["ends at 18446744073709551616"]),
    ("global: [1 << 32, 1 << @]", 31, 32, "range-overflow", ["more than 18446744073709551614 work-items"]),
])
def test_range(clpipe, keys, right, wrong, code, phrases):
    check_twins(clpipe, launch(keys), right, wrong, code, *phrases)


def test_range_on_narrow_devices(clpipe):
    check_twins(clpipe, launch("global: @"), 2**32 - 1, 2**32, "range-overflow",
                "ends at 4294967296, but size_t on tiny holds at most 4294967295", address_bits=32)
    check_twins(clpipe, launch("global: @"), [4], [2, 2], "range-dimensions",
                "the range has 2 dimensions, but tiny allows 1", max_work_item_dimensions=1)


def test_required_group_size(clpipe):
    fixed = "__attribute__((reqd_work_group_size(64, 1, 1))) " + TOUCH
    check_twins(clpipe, launch("global: 128, local: @", fixed), 64, 32, "required-group-size",
                "the work-group is 32, but 'k' requires 64", "leave `local` out")
    check_twins(clpipe, launch("global: @", fixed), 128, 100, "uneven-groups", "reqd_work_group_size")
    check_twins(clpipe, launch("global: 512", fixed.replace("64", "@")), 256, 512, "group-size",
                "change the attribute")
    check_twins(clpipe, launch("global: @", fixed.replace("64, 1", "8, 8")), [8, 8], 8, "required-group-size",
                "launch it with 2 dimensions")


def test_uneven_groups_need_both_the_device_and_the_language(clpipe):
    keys = "global: 1000, local: 128"
    check_twins(clpipe, launch(keys, settings="std: CL@,"), "2.0", "1.2", "uneven-groups",
                "only from OpenCL C 2.0 on", version="OpenCL 2.1", opencl_c_version="OpenCL C 2.0")
    uniform = launch(keys, settings="std: CL2.0, options: -cl-uniform-work-group-size,")
    validate(clpipe, uniform, version="OpenCL 2.1", opencl_c_version="OpenCL C 2.0").check(2, "uneven-groups")
    newest = launch(keys, settings="std: CL3.0,")
    validate(clpipe, newest, version="OpenCL 3.0", non_uniform_work_group_support=True).clean()
    validate(clpipe, newest, version="OpenCL 3.0", non_uniform_work_group_support=False).check(2, "uneven")
    validate(clpipe, newest, version="OpenCL 3.0").clean("not checked: uneven work-groups")


def test_parameter_bytes(clpipe):
    pipeline = with_kernel(
        "typedef struct { int v[@]; } Big; kernel void k(global int* a, Big big) { *a = big.v[0]; }",
        ONE_INT + "steps: [{run: k, args: [a, {v: 1}], global: 1}]")
    check_twins(clpipe, pipeline, 62, 63, "parameter-bytes",
                "the parameters of 'k' take 260 bytes, but tiny allows 256", "put 'big' in a buffer")


def constants(first, second):
    return with_kernel(
        "kernel void k(constant int* p, constant int* q, global int* a) { *a = *p + *q; }", f"""
        buffers:
          a: {{type: int, shape: 1}}
          p: {{type: int, shape: {first}, init: 1}}
          q: {{type: int, shape: 512, init: 1}}
        steps: [{{run: k, args: [p, "q[0:{second}]", a], global: 1}}]""")


def test_constant_arguments(clpipe):
    check_twins(clpipe, constants("@", 1), 255, 257, "constant-buffer-size",
                "'p' is 1028 bytes, but tiny allows 1024 in constant memory", "at most 256 elements of int")
    check_twins(clpipe, constants(128, "@"), 128, 129, "constant-memory-total", "add up to 1028 bytes",
                status=0)
    validate(clpipe, constants(257, 1), "--allow", "constant-buffer-size").clean()
    result = validate(clpipe, constants(1, 1), max_constant_args=1)
    result.check(2, "[constant-argument-count]: 'k' has 2 constant parameters, but tiny allows 1")


def test_constant_tables_count_by_program(clpipe):
    tables = """constant int s[@] = {1}, t[100] = {2};
        kernel void k(global int* a) { *a = s[*a]; } kernel void j(global int* a) { *a = t[*a]; }"""
    check_twins(clpipe, launch("global: 1", tables), 156, 157, "constant-table-size",
                "the 2 constant variables of this program take 1028 bytes, but tiny allows 1024")
    validate(clpipe, launch("global: 1", tables.replace("@", "300"))).check(2, "'s' is 1200 bytes")
    inner = "kernel void k(global int* a) { constant int s[@] = {1}; *a = s[*a]; }"
    check_twins(clpipe, launch("global: 1", inner), 256, 257, "constant-table-size", "'s' is 1028 bytes")


def test_local_memory(clpipe):
    pipeline = with_kernel(
        "kernel void k(global int* a, local int* t) { local int s[56]; s[*a] = t[*a] = 1; *a = s[0]; }",
        ONE_INT + "steps: [{run: k, args: [a, local(@)], global: 1}]")
    check_twins(clpipe, pipeline, 199, 201, "local-memory-size",
                "'k' needs 1028 bytes of local memory, but tiny has 1024", "'s' takes 224 bytes",
                "give 't' at most local(199)")
    check_twins(clpipe, pipeline, 199, 200, "local-memory-margin", "of the 1024 that tiny has", status=0)
    validate(clpipe, pipeline.replace("@", "200"), "--strict").check(2)


def test_allocations(clpipe):
    one = "buffers: {a: {type: int, shape: @, init: 0}}\nsteps: [{print: 1}]"
    check_twins(clpipe, one, 250000, 250001, "allocation-size",
                "'a' is 1000004 bytes, but tiny allows 1000000 in one allocation", "at most 250000 elements")
    five = "buffers: {a: {type: int, shape: @}, b: &b {like: a}, c: *b, d: *b, e: *b}\nsteps: [{print: 1}]"
    check_twins(clpipe, five, 200000, 200001, "total-memory", "add up to 4000020 bytes, but tiny has 4000000")


def test_sub_buffer_alignment(clpipe):
    pipeline = with_kernel("kernel void k(global float3* a) { *a = 1; }", """
        buffers: {a: {type: float3, shape: [16, 4], init: 0}}
        steps:
          - {fill: "a[1:2, :]", with: 2}
          - {run: k, args: ["a[@:16, :]"], global: 1}""")
    check_twins(clpipe, pipeline, 2, 3, "sub-buffer-alignment", "starts 192 bytes into its buffer",
                "a multiple of 128 bytes", "a multiple of 8 elements, such as 8 or 16")


@pytest.mark.parametrize("extension, code", [
    ("cl_khr_fp64", "kernel void k(global int* a) { double d = *a; *a = d * d; }"),
    ("cl_khr_fp16", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
                    "kernel void k(global int* a) { half h = *a; *a = h * h; }"),
    ("cl_khr_int64_base_atomics", "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
                                  "kernel void k(global int* a) { local long n; n = 0; *a = atom_inc(&n); }"),
])
def test_missing_feature(clpipe, extension, code):
    validate(clpipe, launch("global: 1", code), extensions=extension).clean()
    result = validate(clpipe, launch("global: 1", code))
    assert result.codes == ["missing-feature"], result.output
    result.check(2, f"needs {extension}, which tiny does not have", f'has_extension("{extension}")')


def test_half_and_double_data_need_no_extension(clpipe):
    validate(clpipe, with_kernel("kernel void k(global half* h) { vstore_half(1.0f, 0, h); }", """
        buffers: {h: {type: half, shape: 1}, d: {type: double, shape: 1, init: 1}}
        steps: [{run: k, args: [h], global: 1}, {expect: d, equals: 1}]""")).clean()


def test_language_version(clpipe):
    check_twins(clpipe, launch("global: 1", settings="std: CL@,"), "3.0", "2.0", "language-version",
                "OpenCL C 2.0, but tiny compiles only 1.0, 1.1, 1.2 and 3.0", version="OpenCL 3.0")


def test_a_limit_that_the_profile_lacks_is_not_guessed(clpipe):
    result = validate(clpipe, launch("global: 4096, local: 4096"), max_work_group_size=None,
                      max_work_item_sizes=None)
    result.clean("not checked: the size of work-groups: the profile of tiny has no max_work_group_size")


def test_allow_on_a_step_covers_only_that_step(clpipe):
    result = validate(clpipe, with_kernel(TOUCH, ONE_INT + """steps:
      - {run: k, args: [a], global: 512, local: 512, allow: [group-size]}
      - {run: k, args: [a], global: 1024, local: 1024}"""))
    assert result.codes == ["group-size"], result.output
    result.check(2, "1024 work-items")


def test_a_loop_gets_one_diagnostic_with_the_first_bad_pass(clpipe):
    pipeline = with_kernel(TOUCH, ONE_INT + """steps:
      - for: t in range(1, @)
        do: [{run: k, args: [a], groups: 1, local: t}]""")
    check_twins(clpipe, pipeline, 257, 400, "group-size", "257 work-items", "t=257")


def test_past_the_budget_a_loop_is_listed_as_not_checked(clpipe):
    result = validate(clpipe, with_kernel(TOUCH, ONE_INT + """steps:
      - for: t in range(1 << 40)
        do: [{run: k, args: [a], global: 1}]
      - for: t in range(10)
        do: [{run: k, args: [a], groups: 1, local: 1 << t}]"""))
    assert result.codes == ["group-size"], result.output
    result.check(2, "t=9", "not checked: the loop on line 5 from t=", "budget of 200000 steps")


@pytest.mark.parametrize("size, most", [(1024, 128), (4096, 255)])
def test_parameter_count(clpipe, size, most):
    def taking(count):
        code = "kernel void k(" + ", ".join(f"char p{i}" for i in range(count)) + ") {}"
        pipeline = with_kernel(code, f"steps: [{{run: k, args: {[0] * count}, global: 1}}]")
        return validate(clpipe, pipeline, max_parameter_size=size)

    taking(most).clean()
    taking(most + 1).check(0, "warning[parameter-count]", f"need only accept {most}")


def test_program_scope_variables(clpipe):
    code = "global int t[@], u[100]; kernel void k(global int* a) { *a = t[*a] + u[*a]; }"
    pipeline = launch("global: 1", code, "std: CL2.0,")
    device = {"version": "OpenCL 2.0", "opencl_c_version": "OpenCL C 2.0", "status": 0}
    check_twins(clpipe, pipeline, 100, 101, "global-variable-size", "'t' is 404 bytes, but tiny allows 400 in one",
                max_global_variable_size=400, **device)
    check_twins(clpipe, pipeline, 99, 100, "total-memory", "add up to 804 bytes", global_mem_size=800, **device)


def test_correctly_rounded_division_needs_the_device_to_have_it(clpipe):
    pipeline = launch("global: 1", settings="options: -cl-fp32-correctly-rounded-divide-sqrt,")
    validate(clpipe, pipeline, single_fp_config=134).clean()
    validate(clpipe, pipeline).clean("has no single_fp_config")
    validate(clpipe, pipeline, single_fp_config=6).check(2, "[build-options]", "& 128) != 0")
    validate(clpipe, "require: [(device.single_fp_config & 128) != 0]\n" + pipeline, single_fp_config=6).check(77)


def test_a_device_without_a_compiler(clpipe):
    validate(clpipe, launch("global: 1"), compiler_available=False).check(2, "[missing-feature]: tiny has no compiler")


def test_an_offset_needs_opencl_1_1(clpipe):
    check_twins(clpipe, launch("global: 1, offset: @"), 0, 1, "opencl-version", "needs OpenCL 1.1, but tiny has 1.0",
                status=0, version="OpenCL 1.0")


def test_each_feature_that_one_call_needs_is_named(clpipe):
    code = "kernel void k(global int* a) { atomic_fetch_add((global atomic_int*)a, 1); }"
    result = validate(clpipe, launch("global: 1", code, "std: CL3.0,"), "--strict", version="OpenCL 3.0",
                      opencl_c_features="__opencl_c_int64")
    result.check(2, "atomic_fetch_add needs __opencl_c_atomic_order_seq_cst", "memory_order_relaxed",
                 "atomic_fetch_add needs __opencl_c_atomic_scope_device")


def test_a_run_shows_a_warning_once_and_stops_at_an_error(clpipe):
    pipeline = """
        kernels: [{code: "kernel void k(local char* t) { t[0] = 1; }"}]
        buffers: {size: {type: int, shape: 1, init: device.local_mem_size}}
        steps: [{for: t in range(@), do: {run: k, args: ["local(size[0] + t - 2)"], global: 1, local: 1}}]"""
    assert clpipe.run(pipeline.replace("@", "3")).check(0).codes == ["local-memory-margin"]
    result = clpipe.run(pipeline.replace("@", "9")).check(2, "at t=3")
    assert result.codes == ["local-memory-margin", "local-memory-size"]
