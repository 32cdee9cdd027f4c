"""`clpipe init` prints a pipeline that validates and runs as it is."""

import pytest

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
    clpipe.write("k.cl", "kernel void f(global double* a) { a[0] = get_global_linear_id(); }")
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


def test_what_cannot_be_guessed_is_a_warning(clpipe):
    clpipe.write("k.cl", "typedef struct { bool on; } S;\nkernel void f(global S* s) { s->on = true; }")
    assert clpipe("init", "k.cl").check(0, "- run: f", "does not run until").codes == ["unshareable-type"]
