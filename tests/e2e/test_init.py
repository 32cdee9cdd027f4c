"""`clpipe init` prints a pipeline that validates and runs as it is."""

import re
import shlex

import pytest
import yaml

EVERY_KIND = """
    typedef float real;
    typedef struct { char tag; float3 pos; int history[2]; } Body;
    struct Settings { int count; float dt; };

    kernel void step(global Body* bodies, constant real* gain, struct Settings settings, int2 shift) {
        size_t i = get_global_id(0);
        if (i < settings.count) bodies[i].pos += settings.dt * gain[0] + shift.x;
    }
    __attribute__((reqd_work_group_size(8, 8, 1)))
    kernel void transpose(global const int* n, global int* out, local int* tile, int width) {
        size_t x = get_global_id(0), y = get_global_id(1), at = get_local_id(1) * 8 + get_local_id(0);
        tile[at] = n[y * width + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[x * width + y] = tile[at];
    }
    kernel void smooth(global const float* in, global float* out) {
        int i = get_global_id(0);
        out[3 * i] = in[i - 1] + in[i + 1];
    }
    kernel void shade(read_only image2d_t src, sampler_t s, write_only image2d_t dst) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(dst, at, convert_float4(read_imageui(src, s, at)) / SCALE);
    }
"""
PLAIN = "kernel void twice(global float* a, int n) { if (get_global_id(0) < n) a[get_global_id(0)] *= 2; }"
BOOL_IN_STRUCT = "typedef struct { bool on; } S;\nkernel void flip(global S* s) { s->on = true; }\n"
FP64_GUARD = "#ifdef cl_khr_fp64\nkernel void halve(global double* a) { a[get_global_id(0)] /= 2; }\n#endif\n"
SOURCES = {
    "plain": PLAIN,
    "every kind": EVERY_KIND,
    "fp64 guard": FP64_GUARD,
    "type by extension": "#ifdef cl_khr_fp64\n#define R double\n#else\n#define R float\n#endif\n"
                         "kernel void f(global R* a) { a[0] = 1; }",
    "newer version": "kernel void f(global int* a) { a[get_global_linear_id()] = 1; }",
    "read_write image": "kernel void f(read_write image2d_t a) { write_imagef(a, 0, read_imagef(a, (int2)0)); }",
    "sampler alone": "kernel void f(sampler_t s, global int* a) { a[0] = 1; }",
    "3D images": "kernel void f(read_only image3d_t a, write_only image2d_array_t b, write_only image1d_t c) {"
                 "  write_imagef(b, (int4)0, read_imagef(a, (int4)0)); write_imagei(c, 0, (int4)1); }",
    "deep group": "__attribute__((reqd_work_group_size(1, 1, 96))) kernel void f(global int* a) {"
                  "  a[get_global_id(2)] = 1; }",
    "local and constant": "kernel void f(global int* a, constant int* c) { local int t[9000]; t[0] = c[999];"
                          "  barrier(CLK_LOCAL_MEM_FENCE); a[0] = t[0]; }",
    "nested data": "typedef struct { char id; float w; } Arc; typedef union { int i; float f; } Bits;"
                   "typedef struct { Arc arcs[2]; Bits bits; float grid[2][2]; } Node;"
                   "kernel void f(global Node* a, Node b) { a[get_global_id(0)].arcs[0].w += b.arcs[1].w; }",
    "sizes in a struct": "typedef struct { int width; } P; kernel void f(global int* a, P p, int2 size) {"
                         "  a[3 * p.width * size.y] = 1; }",
    "short table": "constant int t[8] = {1}; kernel void f(global int* a) { a[0] = t[get_global_id(0)]; }",
    "awkward names": "kernel void null(global int* and, global int* device, int not) { and[0] = device[0] + not; }",
}


def init(clpipe, source, *options):
    clpipe.write("k.cl", source)
    return clpipe("init", "k.cl", *options)


def kernels_run(result):
    return [step["run"] for step in yaml.safe_load(result.stdout)["steps"] if "run" in step]


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_the_readmes_init_line_and_then_its_validate_line(clpipe, source):
    readme = (clpipe.root / "README.md").read_text()
    command, kernel, pipeline = re.search(r"clpipe (init (\S+\.cl)[^`>\n]*)> (\S+\.yaml)", readme).groups()
    validate = re.search(rf"clpipe (validate {re.escape(pipeline)}[^`#\n]*)", readme)[1]
    clpipe.write(kernel, source)
    clpipe.write(pipeline, clpipe(*shlex.split(command)).clean().stdout)
    clpipe(*shlex.split(validate)).check(0)
    clpipe("run", pipeline).clean()


def test_the_starter_runs_and_becomes_a_golden_test(clpipe):
    clpipe.write("k.cl", EVERY_KIND)
    starter = clpipe("init", "k.cl").clean("type: Body", "type: real", "unsigned_int32", "SCALE: 16").stdout
    clpipe.run(starter).clean()
    clpipe.validate(starter, "--profile", "nvidia-h100", "--strict").clean()
    checked = starter.replace("# - {expect", "- {expect")
    clpipe.run(checked, "--update-golden").check(0)
    assert clpipe.run(checked, "--json").check(0).json["checks"] == 4


def test_paths_are_written_as_seen_from_the_output(clpipe):
    clpipe.write("my src/a, [b].cl", '#include "w.h"\n' + PLAIN.replace("2;", "W * V;"))
    clpipe.write("headers/w.h", "#define W 2\n")
    options = ["init", "my src/a, [b].cl", "-I", "headers", "-DV=0.5f", "-o", "tests/p.yaml"]
    clpipe(*options).clean("wrote tests/p.yaml")
    clpipe("validate", "tests/p.yaml", "--profile", "nvidia-h100").clean()
    clpipe(*options).check(2, "exists already")


def test_what_the_source_needs_is_declared(clpipe):
    clpipe.write("k.cl", "kernel void f(global double* a) { a[get_global_linear_id()] = 1; }")
    clpipe("init", "k.cl").clean('has_extension("cl_khr_fp64")', "std: CL3.0")


def test_one_kernel_can_be_picked(clpipe):
    clpipe.write("k.cl", EVERY_KIND)
    assert clpipe("init", "k.cl", "--kernel", "smooth", "--json").json["pipeline"].count("- run:") == 1
    clpipe("init", "k.cl", "--kernel", "smoth").check(2, "did you mean 'smooth'?")


@pytest.mark.parametrize("source, says", [("int f() { return 1; }", "defines no kernel"),
                                          ("kernel void f() { oops; }", "k.cl:1:19")])
def test_a_source_with_nothing_to_run_prints_no_pipeline(clpipe, source, says):
    clpipe.write("k.cl", source)
    assert clpipe("init", "k.cl").check(2, says).stdout == ""


def test_a_kernel_that_cannot_be_started_is_left_out(clpipe):
    result = init(clpipe, BOOL_IN_STRUCT + PLAIN + "kernel void stray(global int* a) { a[-50] = 1; }")
    assert result.check(0, "'flip' cannot be started", "k.cl:2:13").codes == ["unshareable-type", "out-of-bounds"]
    assert kernels_run(result) == ["twice"]
    clpipe.run(result.stdout).clean()


def test_nothing_is_written_when_no_kernel_can_be_started(clpipe):
    assert init(clpipe, BOOL_IN_STRUCT, "-o", "p.yaml").check(2, "bool").codes == ["unshareable-type"]
    assert not (clpipe.folder / "p.yaml").exists()


def test_it_says_what_it_guessed(clpipe):
    source = "kernel void f(global float* a) { REAL r = TILE * GIVEN; a[get_global_linear_id()] = r; }"
    result = init(clpipe, source, "-DGIVEN=1", "-DGIVEN=2").clean()
    assert result.stderr == "guessed -D REAL=float, -D TILE=16, --std CL3.0 and all sizes and values, with n = 1024\n"
    assert re.findall(r"(\w+): .*# a guess", result.stdout) == ["std", "REAL", "TILE"]
    assert yaml.safe_load(result.stdout)["kernels"][0]["defines"]["GIVEN"] == 2


def test_all_missing_macros_are_listed_at_once(clpipe):
    """The errors about one name would fill a compiler's list."""
    source = "kernel void f(global VEC* a) {\n" + "a[0] += block_size;\n" * 30 + "a[AT(1)].x = LAST; }"
    result = init(clpipe, source).check(2, "does not define AT, LAST, VEC and block_size", "VEC=float")
    assert result.stdout == ""


@pytest.mark.parametrize("source, defines", [
    ("#ifdef WANTED\n#if KIND == 2\nkernel void f(global int* a) { a[0] = N; }\n#endif\n#endif",
     {"WANTED": 1, "KIND": 2, "N": 16}),
    ("#if defined(A) && LEVEL > 3\nkernel void f() {}\n#endif", {"A": 1, "LEVEL": 4}),
    ("#ifndef T\n#error give T\n#endif\nkernel void f(global T* a) { a[0] = 1; }", {"T": {"text": "float"}}),
    ("#ifdef SINGLE\n#define V float2\n#elif DOUBLE\n#define V double2\n#endif\n"
     "kernel void f(global V* a) { a[0].y = 1; }", {"SINGLE": 1}),
    ("kernel void f(global int* a) {\n#if R == 0\nreturn;\n#endif\na[R] = 1; }", {"R": 16}),
    ("#ifndef N\n#define N 4\n#endif\nkernel void f(global int* a) {\n#ifdef DEBUG\na[N] = 1;\n#endif\n}", None),
])
def test_a_macro_that_only_a_conditional_needs(clpipe, source, defines):
    assert yaml.safe_load(init(clpipe, source).clean().stdout)["kernels"][0].get("defines") == defines


def test_a_guarded_kernel_does_not_cost_the_others_a_requirement(clpipe):
    source = FP64_GUARD + PLAIN
    result = init(clpipe, source).clean("left out 'halve', which needs cl_khr_fp64")
    assert kernels_run(result) == ["twice"] and "require" not in result.stdout
    assert kernels_run(init(clpipe, source, "--kernel", "halve").clean("cl_khr_fp64")) == ["halve"]
    assert kernels_run(init(clpipe, source, "--profile", "nvidia-h100").clean("cl_khr_fp64")) == ["halve", "twice"]
    init(clpipe, FP64_GUARD, "--profile", "apple-m1").check(2, "defines no kernel", "cl_khr_fp64")


def test_the_starter_fits_a_profile(clpipe):
    result = init(clpipe, EVERY_KIND.split("kernel void shade")[0], "--profile", "raspberry-pi-3")
    result.check(0, "'transpose' cannot be started", "max_work_group_size >= 64")
    assert kernels_run(result) == ["step", "smooth"]
    clpipe.validate(result.stdout, "--profile", "raspberry-pi-3").clean()


def test_the_version_can_be_given_or_follow_the_profile(clpipe):
    source = SOURCES["newer version"]
    assert "# a guess" not in init(clpipe, source, "--std", "CL2.0").clean("std: CL2.0").stdout
    init(clpipe, source, "--profile", "amd-gfx1010").clean("std: CL2.0")
    init(clpipe, source, "--profile", "apple-m1").check(2, "apple-m1 does not meet")
    init(clpipe, source, "--std", "CL1.2").check(2, "get_global_linear_id")
    assert init(clpipe, source, "--std", "CL9").check(2).codes == ["unknown-standard"]


def test_a_devices_compiler_has_the_last_word(clpipe):
    clpipe.run(init(clpipe, EVERY_KIND, "--device", "cpu").clean().stdout).clean()
    unlinked = "int elsewhere(void); kernel void f(global int* a) { a[0] = elsewhere(); }"
    assert init(clpipe, unlinked, "--device", "cpu").check(2, "elsewhere").stdout == ""
