"""--sanitize: each kind of finding at its line, and silence on correct kernels."""

import shutil

import pytest

needs_oclgrind = pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")

KERNELS = """\
int fetch(global const int* from, int at) { return from[at]; }
kernel void gather(global const int* index, global const int* src, global int* dst) {
    dst[get_global_id(0)] = fetch(src, index[get_global_id(0)]);
}
kernel void scatter(global const int* index, global int* dst) {
    dst[index[get_global_id(0)]] = get_global_id(0);
}
kernel void reverse(global int* a, local int* tile, int waiting) {
    tile[get_local_id(0)] = a[get_local_id(0)];
    if (get_local_id(0) < waiting) barrier(CLK_LOCAL_MEM_FENCE);
    a[get_local_id(0)] = tile[7 - get_local_id(0)];
}
kernel void look_up(global int* a) {
    int table[4] = {a[0] + 1, a[0] + 2, a[0] + 3, a[0] + 4};
    a[get_global_id(0)] = table[a[get_global_id(0)]];
}
kernel void shifted(global char* bytes, global const int* index) { *(global int*)(bytes + index[1]) = 1; }
typedef struct { char tag; float3 pos; } Point;
kernel void place(global Point* points, global float3* ends) {
    Point p;
    p.tag = 1;
    p.pos = (float3)(get_global_id(0), 2, 3);
    points[get_global_id(0)] = p;
    ends[get_global_id(0)] = 2 * p.pos;
}
"""


def write(clpipe, steps, index="i -> i", more=""):
    clpipe.write("my kernels.cl", KERNELS)
    clpipe.write("p.yaml", f"""\
params: {{k: 0}}
kernels: [my kernels.cl]
buffers:
  index: {{type: int, shape: 8, init: {index}}}
  a: {{type: int, shape: 8, init: 1}}
  b: {{type: int, shape: 8}}
  c: {{type: int, shape: 8}}
  wide: {{type: int, shape: 2048, init: 3}}
  points: {{type: Point, shape: 8}}
  ends: {{type: float3, shape: 8}}
steps: [{steps}]
{more}""")


def sanitize(clpipe, steps, *options, **parts):
    write(clpipe, steps, **parts)
    return clpipe("run", "p.yaml", "--sanitize", *options)


GATHER = "{id: pick, run: gather, args: [index, a, b], global: 8}"
SCATTER = "{run: scatter, args: [index, b], global: 8}"


@needs_oclgrind
@pytest.mark.parametrize("index, phrase", [
    ("i -> 2 * i", "work-item 4 reads a[8] out of bounds: 'a' has 8 elements"),
    ("i -> i - 4", "work-item 0 reads a[-4] out of bounds"),
])
def test_a_stray_read_is_one_finding_at_the_helper_function(clpipe, index, phrase):
    result = sanitize(clpipe, GATHER, index=index)
    result.check(1, phrase, "my kernels.cl:1:", "in step 'pick'", "p.yaml:11:", "first of 4")
    assert result.codes == ["sanitizer-bounds"]


@needs_oclgrind
def test_a_finding_gives_the_pass_and_the_name_after_a_swap(clpipe):
    loop = f"{{for: t in range(3), do: [{{fill: index, with: i -> i + t}}, {SCATTER}, swap: [b, c]]}}"
    sanitize(clpipe, loop).check(1, "writes b[8]", "(t=1)", "first of 3")


@needs_oclgrind
def test_an_overrun_of_a_private_array(clpipe):
    result = sanitize(clpipe, "{run: look_up, args: [index], global: 1, offset: 4}")
    assert result.check(1, "work-item 4", "my kernels.cl:15:").codes == ["sanitizer-bounds"]


@needs_oclgrind
def test_a_race_in_a_buffer(clpipe):
    result = sanitize(clpipe, SCATTER, index="5")
    assert result.check(1, "data race on b[5]", "my kernels.cl:6:").codes == ["sanitizer-race"]


@needs_oclgrind
@pytest.mark.parametrize("waiting, code, phrases", [
    (0, "sanitizer-race", ["local memory 'tile'", "my kernels.cl:9:", "my kernels.cl:11:"]),
    (4, "sanitizer-divergence", ["my kernels.cl:10:", "4 out of 8"]),
])
def test_a_missing_barrier(clpipe, waiting, code, phrases):
    result = sanitize(clpipe, f"{{run: reverse, args: [a, local(8), {waiting}], global: 8, local: 8}}")
    assert result.check(1, *phrases).codes.count(code) == 1


@needs_oclgrind
def test_reading_the_part_that_nothing_wrote(clpipe):
    steps = "{run: scatter, args: [index, b], global: 7}, {run: gather, args: [index, b, c], global: 8}"
    write(clpipe, steps)
    for command in ("run", "test"):
        clpipe(command, "p.yaml", "--sanitize").check(1, "sanitizer-uninitialized", "value to c[7]")


@needs_oclgrind
@pytest.mark.parametrize("step", ['{fill: "b[1:8]", with: 5}', '{copy: "a[0:7]", to: "b[1:8]"}'])
def test_writing_a_slice_initialises_just_that_slice(clpipe, step):
    result = sanitize(clpipe, step + ", {run: gather, args: [index, b, c], global: 8}")
    assert "first of" not in result.check(1, "uninitialised value to c[0]").output


@needs_oclgrind
def test_no_case_inherits_the_state_of_an_earlier_one(clpipe):
    clpipe.write("my kernels.cl", KERNELS)
    clpipe.write("p.yaml", """
        params: {n: 1, missed: 0}
        kernels: [my kernels.cl]
        buffers:
          index: {type: int, shape: n, init: i -> i}
          a: {like: index}
          b: {like: index}
        steps:
          - {run: scatter, args: [index, a], global: n - missed}
          - {run: gather, args: [index, a, b], global: n}
        cases: [matrix: {n: [2, 64, 8], missed: [0, 1]}]
        """)
    cases = clpipe("test", "p.yaml", "--sanitize", "--json").json["cases"]
    assert [case["outcome"] for case in cases] == ["passed", "failed"] * 3


@needs_oclgrind
def test_any_other_fault_is_passed_on(clpipe):
    result = sanitize(clpipe, "{run: shifted, args: [reinterpret(a), index], global: 1}")
    assert result.check(1, "not aligned", "my kernels.cl:17:").codes == ["sanitizer-finding"]


@needs_oclgrind
def test_a_kernel_that_cannot_be_simulated_does_not_pass(clpipe):
    clpipe.run("""
        kernels: [code: "kernel void k(global int* a) { __builtin_unreachable(); }"]
        buffers: {a: {type: int, shape: 1, init: 1}}
        steps: [{run: k, args: [a], global: 1}]
        """, "--sanitize").check(3, "sanitizer-failed")


@needs_oclgrind
def test_fills_copies_slices_and_padding_raise_no_alarm(clpipe):
    sanitize(clpipe, ", ".join([
        GATHER,
        "{copy: b, to: c}",
        '{fill: "c[2:4]", with: 7}',
        "{run: gather, args: [index, c, b], global: 8}",
        '{run: gather, args: [index, "wide[1024:2048]", c], global: 8}',
        "{run: reverse, args: [b, local(8), 8], global: 8, local: 8}",
        "{run: place, args: [points, ends], global: 8}",
        "{expect: b, equals: [1, 1, 1, 1, 7, 7, 1, 1]}",
        "{expect: c, equals: 3}",
    ])).clean("Oclgrind")


@needs_oclgrind
def test_images_and_mixed_vector_widths_raise_no_alarm(clpipe):
    clpipe.run("""
        kernels:
          - code: |
              kernel void paint(global float3* colours, write_only image2d_t dst) {
                int2 at = (int2)(get_global_id(0), get_global_id(1));
                write_imagef(dst, at, (float4)(colours[at.x], 1));
              }
              kernel void grey(read_only image2d_t src, global float* dst) {
                int2 at = (int2)(get_global_id(0), get_global_id(1));
                dst[at.y * 8 + at.x] = dot(read_imagef(src, at).xyz, (float3)(1));
              }
        images:
          a: {order: rgba, type: float, size: [8, 8]}
          b: {like: a}
        buffers:
          colours: {type: float3, shape: 8, init: 2, access: read_only}
          sums: {type: float, shape: 64}
        steps:
          - {fill: "colours[2:3]", with: 2}
          - {run: paint, args: [colours, a], global: [8, 8]}
          - {run: grey, args: [a, sums], global: [8, 8]}
          - {copy: a, to: b}
          - {fill: "b[2:4, 2:4, 0:4]", with: 2}
          - {run: grey, args: [b, sums], global: [8, 8]}
          - {expect: sums, equals: 6}
        """, "--sanitize").clean("not checked: uninitialised values")


@needs_oclgrind
def test_json_and_allow(clpipe):
    [finding] = sanitize(clpipe, SCATTER, "--json", index="5").json["diagnostics"]
    assert (finding["code"], finding["location"]["line"]) == ("sanitizer-race", 6)
    sanitize(clpipe, SCATTER, "--allow", "sanitizer-race", index="5").clean()


@needs_oclgrind
def test_each_case_of_a_suite_has_only_its_own_findings(clpipe):
    write(clpipe, GATHER, index="i -> i + k", more="cases: [matrix: {k: [1, 0, 2]}]")
    cases = clpipe("test", "p.yaml", "--sanitize", "--json").check(1).json["cases"]
    assert [case["outcome"] for case in cases] == ["failed", "passed", "failed"]


def test_without_oclgrind_it_says_what_to_install(clpipe):
    write(clpipe, GATHER)
    for command in ("run", "test"):
        result = clpipe(command, "p.yaml", "--sanitize", env={"CLPIPE_OCLGRIND": "absent.so"})
        result.check(4, "no-sanitizer", "apt install oclgrind")
