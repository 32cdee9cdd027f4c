"""`format: numbers`, sizes from a file's header, `skip`, and `header` on a save."""

import random
import struct

import numpy as np
import pytest

OFFLINE = ("--profile", "apple-m1")
GRAPH = """
structs: {Node: {first: int, weight: float}}
buffers:
  edges: {type: uchar, shape: "m[0]", init: {file: g.txt, format: numbers, offset: "2 + 2 * count"}}
  m: {type: int, shape: 1, init: {file: g.txt, format: numbers, offset: "1 + 2 * n[0]"}}
  nodes: {type: Node, shape: count, init: {file: g.txt, format: numbers, offset: 1}}
  n: {type: int, shape: 1, init: {file: g.txt, format: numbers, offset: 0}}
let: {count: "n[0]"}
steps:
  - {expect: nodes, equals: [[0, 2.5], [2, -10]]}
  - {expect: edges, equals: [1, 2, 0]}
"""


@pytest.mark.parametrize("text", [
    "2\n0 2.5\n2 -1e1\n\n3\n1 2\n0\n", "\ufeff2\r\n0,\t2.5,\r\n+2 -10.\r\n3 1.0 2 00",
    "2\r0 .25E1\r2 -10 # note\r3 1 2 0", "# made by hand\n2 0 2.5 2 -10 3 1 2 0 the end"])
def test_a_graph_with_its_counts(clpipe, text):
    (clpipe.folder / "g.txt").write_bytes(text.encode())
    clpipe.run(GRAPH).clean()


@pytest.mark.parametrize("data, code, phrases", [
    (b"2\n0 2.5\n2 -10\n3\n1 2\n", "wrong-shape", ["holds 8 numbers", "needs 9: 3 after the first 6", "g.txt:5:3"]),
    (b"", "wrong-shape", ["holds 0 numbers"]),
    (b"2\r\n0 2.5\r\n2-1 0\r\n3 1 2 0", "not-a-number", ["'2-1'", "g.txt:3:1"]),
    (b"2 0 #N/A\n2 -10 3 1 2 0 0", "not-a-number", ["'#N/A'"]),
    (b"2 0.5 2.5 2 -10 3 1 2 0", "value-does-not-fit", ["0.5 does not fit in int", "g.txt:1:3"]),
    (b"2 0 2.5 2 -10 3 1 256 0", "value-does-not-fit", ["256 does not fit in uchar"]),
    ("2 0 2.5".encode("utf-16"), "damaged-file", ["UTF-16"]),
    (None, "cannot-read", ["g.txt"]),
])
def test_a_bad_file_is_found_with_no_device(clpipe, data, code, phrases):
    if data is not None:
        (clpipe.folder / "g.txt").write_bytes(data)
    assert set(clpipe.validate(GRAPH, *OFFLINE).check(2, *phrases).codes) == {code}


def test_without_an_offset_the_whole_file_is_read(clpipe):
    clpipe.write("a.txt", "1 2 3\n5000000000\n")
    data = "init: {file: a.txt, format: numbers}"
    clpipe.run(f"buffers: {{a: {{{data}}}}}\nsteps: [{{assert: sizeof(a) == 32}}, {{print: a}}]").clean("5000000000")
    clpipe.validate(f"buffers: {{a: {{type: long, shape: 3, {data}}}}}", *OFFLINE).check(2, "holds 4", "offset: 0")
    clpipe.validate(f"buffers: {{a: {{type: long3, {data}}}}}", *OFFLINE).check(2, "not a multiple of the 3")


def test_a_buffer_with_no_shape_takes_the_rest(clpipe):
    clpipe.write("keys.txt", "3\n7 8 9\n")
    text = "buffers: {a: {init: {file: keys.txt, format: numbers, offset: @}}}\nsteps: [{expect: a, equals: [7, 8, 9]}]"
    clpipe.run(text.replace("@", "1")).clean()
    clpipe.run(text.replace("@", "4")).check(2, "no numbers after the first 4")


def test_a_header_is_repeated_when_it_changes(clpipe):
    clpipe.run("""
        buffers: {a: {type: int, init: [7]}}
        steps: [{for: t in range(3), do: {save: a, to: a.txt, append: true, header: "pair ${t // 2}"}}]
    """).clean()
    assert (clpipe.folder / "a.txt").read_text() == "pair 0\n7\n7\npair 1\n7\n"


def test_any_window_of_a_long_stream(clpipe):
    rng = random.Random(3)
    values = np.random.default_rng(3).normal(0, 1e3, 5120).astype("f4")
    clpipe.write("a.txt", "".join(f"{value:.9g}" + rng.choice([" ", ", ", "\n", "\t\n\n"]) for value in values))
    np.save(clpipe.folder / "a.npy", values)
    clpipe.run(f"""
        buffers: {{all: {{init: {{file: a.npy}}}}, part: {{type: float3, shape: 200}}}}
        steps:
          - for: k in {[0, 511, 512, 4520] + rng.sample(range(4520), 20)}
            do:
              - {{fill: part, with: {{file: a.txt, format: numbers, offset: k}}}}
              - {{expect: part, equals: "all[k:k + 600]"}}
    """).clean()


def test_an_offset_from_device_data_causes_no_false_alarm(clpipe):
    clpipe.write("a.txt", "0.5 7")
    clpipe.run("""
        buffers:
          at: {type: int, shape: 1, init: i -> 1}
          a: {type: int, shape: 1, init: {file: a.txt, format: numbers, offset: "at[0]"}}
        steps: [{expect: a, equals: 7}]
    """).clean()


def test_defines_constraints_and_images_read_a_list(clpipe):
    text = """
        params: {w: 3}
        constraints: ["size[0] > 2"]
        kernels: [{code: "kernel void f(global int* a) { a[0] = H; }", defines: {H: "size[1]"}}]
        images: {m: {order: r, type: float, size: ["size[0]", "size[1]"]}}
        buffers: {size: {type: int, init: [w, 5]}, a: {type: int, shape: sum(size), init: 0}}
        steps:
          - {run: f, args: [a], global: 1}
          - assert: a[0] == 5 and len(a) == 8 and m.width == 3
    """
    clpipe.run(text).clean()
    assert clpipe.validate(text, *OFFLINE, "--set", "w=2").codes == ["constraint"]


@pytest.mark.parametrize("n, code", [
    ("{type: int, shape: 1, init: 0}", "not-constant"),
    ("{type: int, shape: 1, init: {random: [1, 5]}}", "not-constant"),
    ("{type: int, shape: len(a), init: [1]}", "declaration-cycle"),
    ('{type: int, init: ["n[0]"]}', "declaration-cycle"),
    ("{type: int, init: [0]}", "invalid-size"),
    ("{type: int, shape: 1, init: {file: absent.npy}}", "cannot-read"),
])
def test_a_size_that_cannot_be_had(clpipe, n, code):
    assert clpipe.validate(f'buffers: {{a: {{type: int, shape: "n[0]"}}, n: {n}}}', *OFFLINE).check(2).codes == [code]


@pytest.mark.parametrize("init", [
    "[device.max_samplers]", "{file: a.txt, format: numbers, offset: device.max_samplers}"])
def test_a_size_that_the_profile_cannot_give_is_not_checked(clpipe, init):
    clpipe.write("a.txt", "0")
    clpipe.write("bare.json", '{"clpipe_profile": 1, "devices": [{}]}')
    clpipe.validate(f'buffers: {{n: {{type: int, shape: 1, init: {init}}}, a: {{type: int, shape: "n[0]"}}}}',
                    "--profile", "bare.json").clean("what depends on device.max_samplers")


def test_skip(clpipe):
    data = struct.pack("<ib3d", 3, 0, 1, 2, 3)
    text = """
        buffers:
          n: {type: int, shape: 1, init: {file: a.bin, offset: 0}}
          rest: {type: double, init: {file: a.bin, skip: 5}}
          a: {type: double, shape: "n[0] - 1", init: {file: a.bin, skip: "n[0] + 2", offset: 1}}
        steps: [{expect: rest, equals: [1, 2, 3]}, {expect: a, equals: [2, 3]}]
    """
    (clpipe.folder / "a.bin").write_bytes(data)
    clpipe.run(text).clean()
    (clpipe.folder / "a.bin").write_bytes(data[:-1])
    clpipe.validate(text, *OFFLINE).check(2, "the 23 after `skip`", "has 28 bytes", "needs 29")
    clpipe.write("a.csv", "1\n")
    clpipe.validate("buffers: {a: {init: {file: a.csv, skip: 1}}}", *OFFLINE).check(2, "file-format", "`offset`")


def test_headers(clpipe):
    clpipe.run(r"""
        structs: {P: {id: int, x: float}}
        buffers: {a: {type: uchar, init: [[65, 66]]}, p: {type: P, init: [[1, 0.5]]}, back: {like: a}}
        steps:
          - {save: a, to: a.pgm, header: "P5 ${a.shape[1]} 1 255\n"}
          - {fill: back, with: {file: a.pgm}}
          - {expect: back, equals: a}
          - for: t in range(2)
            do:
              - {save: p, to: loop.csv, append: true, header: "# from ${t // 2}"}
              - {save: a, to: again.bin, header: "${t}"}
          - {save: p, to: mixed.txt, format: numbers, header: "${len(p)}"}
          - {save: a, to: mixed.txt, format: numbers, append: true, header: "${a[0]}\n"}
    """, "--out", "out").clean()
    assert {path.name: path.read_text() for path in (clpipe.folder / "out").iterdir()} == {
        "a.pgm": "P5 2 1 255\nAB", "loop.csv": "# from 0\nid,x\n1,0.5\n1,0.5\n", "again.bin": "1AB",
        "mixed.txt": "1\n1 0.5\n65\n65 66\n"}
    clpipe("plan", "p.yaml", *OFFLINE).clean("header: ${len(p)}")
    clpipe.validate("buffers: {a: {type: int, init: [1]}}\nsteps: [{save: a, to: a.npy, header: x}]",
                    *OFFLINE).check(2, "cannot-save", "takes no `header`")
