"""Poison is never data, and data that only looks like poison is."""

import shutil

import numpy as np
import pytest

PIPELINE = """
    params: {n: 4}
    structs: {pair: {id: int, mass: float}}
    kernels:
      - code: |
          #include "clpipe/structs.h"
          kernel void put(global %(type)s* a) { size_t i = get_global_id(0); %(body)s; }
    buffers:
      a: {type: %(type)s, shape: 4}
      b: {like: a}
      c: {like: a, init: %(zero)s}
    allow: [never-written]
    steps: [{run: put, args: [a], global: n}, %(steps)s]
    """
GOLDEN = "{expect: a, golden: a.npy}"
# Each is what poison looks like in that type.
LOOKALIKES = [("uchar", "0xa5"), ("ushort", "0x7ffa"), ("int", "0x7ffa7ffa"), ("float", "as_float(0x7ffa7ffa)"),
              ("uchar2", "(uchar2)(0xfa, 0x7f)")]


def write(clpipe, steps, element="float", body="a[i] = 1"):
    zero = "{fields: {id: 0}}" if element == "pair" else "0"
    clpipe.write("p.yaml", PIPELINE % {"type": element, "body": body, "steps": steps, "zero": zero})


@pytest.mark.parametrize("command", ["test", "run"])
@pytest.mark.parametrize("element, value", LOOKALIKES)
def test_a_golden_takes_lookalikes_but_no_poison(clpipe, command, element, value):
    write(clpipe, GOLDEN, element, f"a[i] = {value}")
    clpipe(command, "p.yaml", "--update-golden", "--set", "n=3").check(
        1, "error[undefined-result]", "in 1 of its 4 elements, first at a[3]")
    assert not (clpipe.folder / "a.npy").exists()
    clpipe(command, "p.yaml", "--update-golden").clean()
    clpipe("test", "p.yaml").clean()
    # This golden is also what an earlier version stored for a missing write.
    clpipe("test", "p.yaml", "--set", "n=3").check(1, "error[undefined-result]")


@pytest.mark.parametrize("element, body, steps, phrase", [
    ("pair", "a[i].id = 1", GOLDEN, "a[0].mass"),
    ("int4", "a[i].xyw = 1", GOLDEN, "a[0].z"),
    ("int", "a[i] += 1", GOLDEN, "depends on memory that nothing has written"),
    ("int", "a[i] = 1", "{copy: b, to: c}, {expect: c, golden: a.npy}", "c[0]"),
    ("float", "a[i] = 1", "{fill: c, with: 'i -> b[i] * 2'}, {expect: c, golden: a.npy}", "c[0]"),
])
def test_no_part_of_a_golden_comes_from_poison(clpipe, element, body, steps, phrase):
    write(clpipe, steps, element, body)
    clpipe("test", "p.yaml", "--update-golden").check(1, "error[undefined-result]", phrase)
    assert not (clpipe.folder / "a.npy").exists()


def test_padding_and_unchecked_parts_may_stay_undefined(clpipe):
    write(clpipe, "{expect: 'a[0:3]', golden: a.npy}", "float3", "a[i].x = a[i].y = a[i].z = 2")
    clpipe("test", "p.yaml", "--update-golden", "--set", "n=3").clean()
    assert np.load(clpipe.folder / "a.npy").tolist() == [[2] * 3] * 3


def test_an_image_that_nothing_has_written_is_no_golden(clpipe):
    clpipe.run("""
        allow: [never-written]
        images: {picture: {order: rgba, type: unorm_int8, size: [2, 2]}}
        steps: [{fill: "picture[0, :, :]", with: 165}, {expect: picture, golden: a.png}]
        """, "--update-golden").check(1, "error[undefined-result]", "picture[1, 0, 0]")


@pytest.mark.parametrize("element, steps", [
    ("int", "{fill: 'b[0:n]', with: 1}, {expect: a, equals: b}"),
    ("float", "{fill: 'b[0:n]', with: 1}, {expect: a, equals: b}"),
    ("uchar", "{copy: a, to: c}, {expect: c, equals: a}"),
    ("int", "{fill: 'b[0:n]', with: 1}, {assert: 'a[3] == b[3]'}"),
])
def test_poison_does_not_equal_poison(clpipe, element, steps):
    write(clpipe, steps, element)
    clpipe("test", "p.yaml").clean()
    clpipe("test", "p.yaml", "--set", "n=3", "--allow", "undefined-result").check(
        1, "error[undefined-result]", "`allow` cannot silence")


def test_poison_is_not_the_nan_that_was_expected(clpipe):
    write(clpipe, "{save: a, to: a.npy}, {fill: c, with: {file: a.npy}}, {expect: c, equals: nan}", body="a[i] = NAN")
    clpipe("test", "p.yaml").clean()
    clpipe("test", "p.yaml", "--set", "n=3").check(1, "error[undefined-result]", "c[3]")


def test_undefined_elements_count_among_the_tolerated_mismatches(clpipe):
    write(clpipe, "{fill: 'b[0:n]', with: 1}, {expect: a, equals: b, mismatches: 1}")
    clpipe("test", "p.yaml", "--set", "n=3").clean()
    clpipe("test", "p.yaml", "--set", "n=2").check(1, "error[undefined-result]")


def test_real_bytes_that_change_places_are_no_poison(clpipe):
    # The first element is poison in one run and not in the other, which rotates the data as a race would.
    clpipe.write("p.yaml", """
        kernels:
          - code: |
              kernel void k(global uchar* a, global uchar* coin) {
                  a[(get_global_id(0) + (coin[0] == 165)) % 2] = get_global_id(0) ? 165 : 66;
              }
        buffers: {a: {type: uchar, shape: 2}, b: {like: a}, coin: {like: a}}
        allow: [never-written]
        steps: [{run: k, args: [a, coin], global: 2}, {copy: a, to: b}, {expect: b, equals: a}]
        """)
    clpipe("test", "p.yaml").clean()


HALF_WRITTEN = """
    kernels:
      - code: |
          kernel void one(global int* a) { a[get_global_id(0)] = 1; }
          kernel void positive(global int* a, global int* b) { b[get_global_id(0)] = a[get_global_id(0)] > 0; }
    buffers: {a: {type: int, shape: 4}, b: {like: a}}
    steps:
      - {run: one, args: [a], global: 2}
"""


def test_the_sign_of_undefined_memory_is_no_golden(clpipe):
    steps = "      - {run: positive, args: [a, b], global: 4}\n      - {expect: b, golden: g.npy}\n"
    result = clpipe.run(HALF_WRITTEN + steps, "--update-golden").check(1)
    assert result.codes == ["partly-written", "undefined-result"]
    assert not (clpipe.folder / "g.npy").exists()


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs Oclgrind")
@pytest.mark.parametrize("check, options", [("golden: g.npy", ["--update-golden"]), ("equals: [1, 1, 0, 0]", [])])
def test_the_sanitizer_does_not_pass_undefined_memory_either(clpipe, check, options):
    clpipe.write("p.yaml", HALF_WRITTEN + "      - {expect: a, %s}\n" % check)
    clpipe("test", "p.yaml", "--sanitize", *options).check(1, "undefined memory")
    assert not (clpipe.folder / "g.npy").exists()


def test_a_run_that_replaces_its_input_is_not_repeated(clpipe):
    np.save(clpipe.folder / "state.npy", np.arange(4, dtype=np.uint8))
    clpipe.run("""
        buffers: {a: {init: {file: state.npy}}, b: {like: a}}
        steps: [{fill: b, with: "i -> a[i] + 1"}, {save: b, to: state.npy}, {expect: b, golden: g.npy}]
        """, "--update-golden").clean("not checked: undefined memory", "replaced its input 'state.npy'")
    assert np.load(clpipe.folder / "g.npy").tolist() == np.load(clpipe.folder / "state.npy").tolist() == [1, 2, 3, 4]
