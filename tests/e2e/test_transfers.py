"""Data on its way to, from and within the device, and files that are handled behind it."""

import numpy as np
import pytest

STAGED = {"CLPIPE_STAGED_TRANSFERS": "1"}


@pytest.mark.parametrize("env", [{}, STAGED], ids=["mapped", "staged"])
def test_large_arrays_go_in_and_out_in_chunks(clpipe, env):
    # Twelve bytes do not divide a chunk, and the slice starts within the buffer.
    data = np.zeros(1_500_000, dtype=[("a", "<u4"), ("b", "<u4"), ("c", "<u4")])
    data["a"], data["c"] = np.arange(data.size), np.arange(data.size)[::-1]
    data.tofile(clpipe.folder / "in.bin")
    clpipe.run("""
        structs: {Three: {a: uint, b: uint, c: uint}}
        buffers:
          x: {type: Three, shape: 1500003}
          y: {type: Three, shape: 1500000}
        steps:
          - {fill: "x[3:]", with: {file: in.bin}}
          - {save: "x[3:]", to: out.bin}
          - {copy: "x[3:]", to: y}
          - {expect: y, equals: {file: in.bin}}
        """, env=env).clean()
    assert (clpipe.folder / "out.bin").read_bytes() == data.tobytes()


def test_a_fill_may_read_its_own_target(clpipe):
    clpipe.run("""
        buffers:
          a: {type: ulong, shape: 140000, init: i -> i}
        steps:
          - {fill: a, with: "i -> a[139999 - i]"}
          - {expect: a, equals: i -> 139999 - i}
        """).clean()


def test_uniform_fills_of_any_element_and_access(clpipe):
    clpipe.run("""
        structs: {Odd: {packed: true, fields: {a: char, b: int}}, Three: {a: int, b: int, c: int}}
        buffers:
          odd: {type: Odd, shape: 5, init: {fields: {a: 1, b: 2}}, access: write_only}
          three: {type: Three, shape: [3, 3], init: 7, access: read_only}
        steps:
          - {fill: "three[1:, 1:]", with: 0}
          - {expect: odd.b, equals: 2}
          - {expect: three.c, equals: [7, 7, 7, 7, 0, 0, 7, 0, 0]}
        """).clean()


def test_rectangles_within_one_buffer(clpipe):
    clpipe.run("""
        buffers:
          a: {type: int, shape: [4, 4], init: i -> i}
        steps:
          - {copy: "a[0:2, 0:2]", to: "a[2:4, 2:4]"}
          - {copy: "a[0:4]", to: "a[2:4, 0:2]"}
          - {expect: "a[2:4, :]", equals: [[0, 1, 0, 1], [2, 3, 4, 5]]}
        """).clean()


@pytest.mark.parametrize("kind, size", [
    ("1d", [6]), ("2d", [6, 3]), ("3d", [6, 3, 2]), ("1d_array", [6, 3]), ("2d_array", [6, 3, 2])])
def test_parts_of_images_of_every_kind(clpipe, kind, size):
    shape = (*size[::-1], 4)
    outer = "1:2, " * (len(size) - 1)
    clpipe.run(f"""
        images:
          a: {{kind: {kind}, order: rgba, type: unsigned_int16, size: {size}, init: i -> i}}
          b: {{like: a, init: 9}}
        buffers:
          grid: {{type: ushort, shape: [4, 3], init: 0}}
        steps:
          - {{copy: "a[{outer}0:2, :]", to: "b[{outer}1:3, :]"}}
          - {{copy: "a[{outer}2:4, :]", to: "grid[:, 1:3]"}}
          - {{copy: "grid[:, 1:3]", to: "b[{outer}4:6, :]"}}
          - {{fill: "b[{outer}3:4, :]", with: [5, 6, 7, 8]}}
          - {{save: b, to: b.npy}}
          - {{save: "b[{outer}:, 1:3]", to: part.npy}}
        """).clean()
    a, b = np.arange(np.prod(shape)).reshape(shape), np.full(shape, 9)
    row = (1,) * (len(size) - 1)
    b[row][1:3], b[row][4:6], b[row][3] = a[row][0:2], a[row][2:4], [5, 6, 7, 8]
    np.testing.assert_array_equal(np.load(clpipe.folder / "b.npy"), b)
    np.testing.assert_array_equal(np.load(clpipe.folder / "part.npy").reshape(6, 2), b[row][:, 1:3])


FRAMES = """
    params: {last: 99}
    buffers:
      frame: {type: int, shape: 5000}
    steps:
      - for: t in range(12)
        do:
          - {fill: frame, with: {file: "in${t}.npy"}}
          - {print: "frame[0:1]"}
          - {save: frame, to: "out${t}.npy"}
          - {save: frame, to: latest.npy}
          - {save: "frame[0:1]", to: all.npy, append: t > 0}
          - assert: t < last
    """


def write_frames(clpipe):
    for t in range(12):
        np.save(clpipe.folder / f"in{t}.npy", np.full(5000, 100 + t, dtype=np.int64))


def test_files_loaded_ahead_and_saved_behind_keep_their_order(clpipe):
    write_frames(clpipe)
    printed = clpipe.run(FRAMES).clean().stdout
    assert [line for line in printed.splitlines() if "frame[" in line] == [
        f"frame[0:1] = [{100 + t}]" for t in range(12)]
    assert [np.load(clpipe.folder / f"out{t}.npy")[-1] for t in range(12)] == list(range(100, 112))
    assert np.load(clpipe.folder / "latest.npy")[-1] == 111
    assert np.load(clpipe.folder / "all.npy").tolist() == list(range(100, 112))


def test_a_run_that_ends_early_keeps_earlier_saves_but_no_partial_append(clpipe):
    write_frames(clpipe)
    clpipe.run(FRAMES, "--set", "last=3").check(1, "t=3")
    assert sorted(path.name for path in clpipe.folder.glob("out*")) == [f"out{t}.npy" for t in range(4)]
    assert not (clpipe.folder / "all.npy").exists()


def test_a_file_that_fails_while_loading_ahead_is_reported_at_its_own_pass(clpipe):
    write_frames(clpipe)
    np.save(clpipe.folder / "in2.npy", np.arange(5000, dtype=np.int64) << 20)
    clpipe.run(FRAMES).check(2, "value-does-not-fit", "t=2")
    assert sorted(path.name for path in clpipe.folder.glob("out*")) == ["out0.npy", "out1.npy"]


READ_OWN_OUTPUT = """
    params: {again: false}
    buffers:
      a: {type: int, shape: 5000, init: 1}
      b: {type: int, shape: 10000}
    steps:
      - {save: a, to: log.npy}
      - {save: a, to: log.npy, append: true}
      - {fill: b, with: {file: log.npy}}
      - {expect: b, equals: 1}
      - {save: a, to: log.npy, append: true, if: again}
    """


def test_an_input_waits_for_the_save_that_writes_it(clpipe):
    clpipe.run(READ_OWN_OUTPUT).clean()
    clpipe.run(READ_OWN_OUTPUT, "--set", "again=true").check(2, "error[append-after-read]", "log.npy")


def test_an_output_that_cannot_be_written_breaks_the_run(clpipe):
    (clpipe.folder / "a.npy").mkdir()
    clpipe.run("""
        buffers:
          a: {type: int, shape: 4, init: 1}
        steps:
          - {save: a, to: a.npy}
        """).check(3, "error[cannot-write]", "p.yaml:4")
