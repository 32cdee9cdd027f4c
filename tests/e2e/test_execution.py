"""Launches, checks, goldens and the options that look for faults."""

import numpy as np

KERNELS = """
    kernel void put(global int* a, global const int* at, int value) { a[at[0]] = value; }
    kernel void root(global const float* x, global float* y) { y[get_global_id(0)] = sqrt(x[get_global_id(0)]); }
    """


def run(clpipe, pipeline, *options, command="run"):
    clpipe.write("k.cl", KERNELS)
    clpipe.write("p.yaml", "\n        kernels: [k.cl]" + pipeline)
    return clpipe(command, "p.yaml", *options)


def test_arguments_follow_swaps_and_variables_over_more_passes_than_are_kept_in_flight(clpipe):
    run(clpipe, """
        buffers:
          a: {type: int, shape: 1, init: 0}
          b: {like: a, init: 0}
          at: {like: a, init: 0}
        steps:
          - for: t in range(5000)
            do:
              - {run: put, args: [a, at, t], global: 1}
              - swap: [a, b]
          - assert: a[0] == 4998 and b[0] == 4999
        """).clean()


def test_a_mismatch_names_the_writer_of_its_element_and_the_run_goes_on(clpipe):
    result = run(clpipe, """
        buffers:
          a: {type: int, shape: [2, 4], init: 0}
        steps:
          - {id: guilty, fill: "a[1, 1:2]", with: 5}
          - {id: innocent, fill: "a[0, :]", with: 0}
          - {expect: "a[:, 1:3]", equals: 0}
          - print: '"went on"'
        """).check(1, "last written by step 'guilty'", "went on")
    assert result.codes == ["mismatch"]


def test_repeated_mismatches_are_folded(clpipe):
    result = run(clpipe, """
        buffers:
          a: {type: int, shape: 2, init: 0}
        steps:
          - for: t in range(50)
            do:
              - {expect: a, equals: t}
        """).check(1, "at t=1\n", "failed 49 times, the last at t=49")
    assert len(result.codes) <= 4


def test_poison_makes_a_missing_write_fail(clpipe):
    result = run(clpipe, """
        buffers:
          a: {type: int, shape: 2}
          x: {type: float, shape: 2}
        images:
          picture: {order: r, type: unorm_int8, size: [2, 1]}
        allow: [never-written]
        steps:
          - {expect: a, equals: 0}
          - {expect: x, equals: 0}
          - {expect: picture, equals: 0}
        """, command="test").check(1, "nan")
    assert result.output.count("marks undefined memory") == 3


GUARDED = """
        params: {index: 0}
        buffers:
          a: {type: int, shape: 10, init: 0}
          at: {type: int, shape: 1, init: index}
        steps:
          - {id: poke, run: put, args: [a, at, 1], global: 1}
          - assert: sum(a) == 1
        """


def test_guard_bands_name_the_step_and_the_index(clpipe):
    run(clpipe, GUARDED, "--guard", "--set", "index=9").clean()
    for index in (10, 5000, -1):
        run(clpipe, GUARDED, "--guard", "--set", f"index={index}").check(
            1, "error[buffer-overrun]", f"step 'poke' wrote a[{index}], but 'a' has 10 elements")


ROOTS = """
        params: {third: 4.0}
        buffers:
          x: {type: float, shape: 3, init: [1, 1, third]}
          y: {type: float, shape: 8}
          z: {like: y}
        steps:
          - {id: maker, run: root, args: [x, y], global: 3}
          - {id: carrier, run: root, args: [y, z], global: 3}
        """


def test_check_nan_blames_only_the_step_that_makes_one(clpipe):
    run(clpipe, ROOTS, "--check-nan").clean()
    run(clpipe, ROOTS, "--check-nan", "--set", "third=-1").check(
        1, "error[nan-produced]", "step 'maker' produced the first NaN, at y[2]")
    assert run(clpipe, ROOTS, "--check-nan", "--set", "third=nan").check(0, "x[2]").codes == ["nan-input"]


def test_stop_after_and_dump_follow_swaps(clpipe):
    run(clpipe, """
        buffers:
          a: {type: int, shape: 2, init: 1}
          b: {like: a, init: 2}
        steps:
          - swap: [a, b]
          - {id: here, fill: "a[0:1]", with: 3}
          - {fill: a, with: 4}
        """, "--stop-after", "here", "--dump", "a").clean()
    assert np.load(clpipe.folder / "a.npy").tolist() == [3, 2]


GOLDEN = """
        params: {value: 1, passes: 1}
        buffers:
          a: {type: float, shape: [8, 8]}
        steps:
          - for: t in range(passes)
            do:
              - {fill: a, with: value + t}
              - {expect: a, golden: goldens/a.npy, abs: 0.1}
        """


def test_the_life_of_a_golden(clpipe):
    golden = clpipe.folder / "goldens" / "a.npy"
    run(clpipe, GOLDEN).check(1, "error[missing-golden]", "--update-golden")
    run(clpipe, GOLDEN, "--update-golden", command="test").clean()
    run(clpipe, GOLDEN, "--update-golden", "--set", "value=1.05", command="test").clean()
    assert (np.load(golden) == 1).all()
    run(clpipe, GOLDEN, "--set", "value=2").check(1, "a.actual.npy", "a.error.png")
    assert (np.load(clpipe.folder / "a.actual.npy") == 2).all()
    assert (clpipe.folder / "a.error.png").read_bytes().startswith(b"\x89PNG")
    run(clpipe, GOLDEN, "--update-golden", "--set", "value=7", "--set", "passes=2", command="test").check(
        2, "error[golden-conflict]")
    assert (np.load(golden) == 1).all()
    assert not list(clpipe.folder.rglob(".golden*"))


def test_values_from_the_device_are_checked_after_launches_that_were_known(clpipe):
    pipeline = """
        params: {group: 2}
        buffers:
          x: {type: float, shape: 8, init: 1}
          y: {like: x}
          size: {type: int, shape: 1, init: group}
        steps:
          - {run: root, args: [x, y], global: 8, local: 2}
          - {run: root, args: [x, y], global: 8, local: "size[0]"}
        """
    run(clpipe, pipeline).clean()
    run(clpipe, pipeline, "--set", "group=3").check(2, "error[uneven-groups]", "p.yaml:9")


def test_every_launch_of_a_long_series_gets_its_own_values_in_order(clpipe):
    clpipe.run("""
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
        """).clean("12000 launches")


def test_an_allowed_overrun_is_not_blamed_on_the_next_step(clpipe):
    pipeline = """
        params: {second: 0}
        buffers:
          a: {type: int, shape: 10, init: 0}
          at: {type: int, shape: 1, init: 10}
        steps:
          - {run: put, args: [a, at, 1], global: 1, allow: [buffer-overrun]}
          - {fill: at, with: second}
          - {id: strict, run: put, args: [a, at, 1], global: 1}
        """
    run(clpipe, pipeline, "--guard").clean()
    run(clpipe, pipeline, "--guard", "--set", "second=10").check(1, "step 'strict' wrote a[10]")


def test_check_nan_follows_slices(clpipe):
    pipeline = """
        params: {cleared: 2}
        buffers:
          x: {type: float, shape: 4, init: [-1, 1, nan, nan]}
          y: {like: x, init: 0}
        allow: [nan-input]
        steps:
          - {fill: "x[2:2 + cleared]", with: 1}
          - {run: root, args: [x, y], global: 4}
        """
    run(clpipe, pipeline, "--check-nan").check(1, "error[nan-produced]", "y[0]")
    run(clpipe, pipeline, "--check-nan", "--set", "cleared=1").clean()


def test_an_expect_of_no_elements_is_no_check(clpipe):
    pipeline = """
        params: {n: 0}
        buffers:
          a: {type: int, shape: 2, init: n}
        steps:
          - {expect: "a[0:a[0]]", equals: 1}
        """
    run(clpipe, pipeline).check(0, "no check")
    run(clpipe, pipeline, "--set", "n=1").clean("1 check")


def test_print_waits_for_the_kernels_that_printed_before_it(clpipe):
    printed = clpipe.run(r"""
        kernels:
          - code: |
              kernel void slow(global uint* a) {
                for (int i = 0; i < 20000000; ++i) a[0] = a[0] * a[0] + 7;
                printf("first\n");
              }
              kernel void quick() { printf("third\n"); }
        buffers:
          a: {type: uint, shape: 1, init: 0}
        steps:
          - {run: slow, args: [a], global: 1}
          - print: '"second"'
          - {run: quick, global: 1}
          - print: a[0:0]
        """).clean().stdout
    assert printed.splitlines()[:4] == ["first", "second", "third", "a[0:0] = []"]
