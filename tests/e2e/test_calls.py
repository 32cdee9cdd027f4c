"""`call` steps and `--bind`."""

import json
import random
import shutil

import numpy as np
import pytest
from conftest import ROOT

ADD = """
    kernels:
      - defines: {T: {text: "${T}"}}
        code: |
          kernel void add(global const T* src, global T* dst, T amount) {
            dst[get_global_id(0)] = src[get_global_id(0)] + amount;
          }
"""
# With an odd number of passes, the result is in what was declared as `spare`.
SHIFT = ADD + """
    params: {n: 4, T: int, amount: 1, passes: 1}
    constraints: [passes < 10]
    buffers:
      data: {type: "${T}", shape: n, init: 0}
      spare: {like: data}
    steps:
      - for: t in range(passes)
        do:
          - {id: step, run: add, args: [data, spare, amount], global: n}
          - swap: [data, spare]
"""
INTO = ADD + """
    params: {n: 4, T: int, amount: 1}
    buffers:
      src: {type: "${T}", shape: n, init: 0}
      dst: {like: src}
    steps:
      - {run: add, args: [src, dst, amount], global: n}
"""
OFFLINE = ("--profile", "opencl-3.0-full")


@pytest.fixture
def lib(clpipe):
    clpipe.write("lib/shift.yaml", SHIFT)
    clpipe.write("lib/into.yaml", INTO)
    return clpipe


def test_sizes_and_types_follow_the_data(lib):
    pipeline = """
        params: {n: 7}
        buffers:
          counts: {type: int, shape: 100, init: i -> i}
          spare: {type: float, shape: n, init: 0.5}
        steps:
          - {call: lib/shift.yaml, args: {data: counts, amount: 2, passes: 3}}
          - {call: lib/shift.yaml, args: {data: spare, amount: 0.25}}
          - for: k in range(1, 4)
            do: {call: lib/shift.yaml, args: {data: counts, amount: k, passes: "counts[0] % 2 + 1"}}
          - {call: lib/shift.yaml, args: {T: float}}
          - {expect: counts, equals: i -> i + 17}
          - {expect: spare, equals: 0.75}
        """
    lib.run(pipeline).clean()
    lib.run(pipeline, "--guard", "--check-nan").clean()
    lib("test", "p.yaml", "lib").clean()
    lib("validate", "p.yaml", *OFFLINE).clean()


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_match_a_model(lib, seed):
    """Whole buffers, moving slices, nested calls and swaps on both sides, against NumPy."""
    lib.write("lib/halves.yaml", """
        params: {n: 64, k: 1}
        buffers: {data: {type: int, shape: n, init: 0}}
        steps:
          - {call: shift.yaml, args: {data: data, amount: k}}
          - {call: into.yaml, args: {src: "data[:n / 2]", dst: "data[n / 2:]", amount: k}}
        """)
    rng = random.Random(seed)
    model = {"a": np.arange(512), "b": np.arange(512) * 3}
    steps = []
    for _ in range(25):
        name, k, passes = rng.choice("ab"), rng.randrange(1, 9), rng.randrange(4)
        whole = rng.random() < 0.4
        rows = [0] if whole else range(rng.randrange(1, 4))
        target = name if whole else f"{name}[r * 128:(r + 1) * 128]"
        nested = rng.random() < 0.5
        for r in rows:
            part = model[name] if whole else model[name][r * 128:(r + 1) * 128]
            part += k + r if nested else (k + r) * passes
            if nested:
                part[len(part) // 2:] = part[:len(part) // 2] + k + r
        call = ({"call": "lib/halves.yaml", "args": {"data": target, "k": f"{k} + r"}} if nested else
                {"call": "lib/shift.yaml", "args": {"data": target, "amount": f"{k} + r", "passes": passes}})
        steps.append({"for": f"r in range({len(rows)})", "do": call})
        if rng.random() < 0.3:
            steps.append({"swap": ["a", "b"]})
            model = {"a": model["b"], "b": model["a"]}
    steps += [{"expect": name, "equals": data.tolist()} for name, data in model.items()]
    buffers = {"a": {"type": "int", "shape": 512, "init": "i -> i"}, "b": {"like": "a", "init": "i -> 3 * i"}}
    lib.write("p.yaml", json.dumps({"buffers": buffers, "steps": steps}))
    lib("test", "p.yaml").clean()


def test_a_slice_is_the_whole_to_the_callee(clpipe):
    clpipe.write("mark.yaml", """
        params: {rows: 2, cols: 4}
        buffers: {m: {type: int, shape: [rows, cols], init: 0}, was: {like: m, init: m}}
        steps:
          - assert: m.shape == [3, 4] and sum(m) == sum(was) and m[1, 1] == m[0] + 5
          - assert: sum(m[k] for k in range(rows * cols - m[0] % 12)) == sum(was)
          - {fill: "m[1:3, 1:3]", with: "i -> -was[1 + i // 2, 1 + i % 2]"}
          - {fill: "m[0:1]", with: "m[m[0] % 12 + 3]"}
        """)
    want = np.arange(48).reshape(4, 3, 4)
    want[1:3, 1:3, 1:3] *= -1
    want[1:3, 0, 0] += 3
    clpipe.run(f"""
        buffers:
          cube: {{type: int, shape: [4, 3, 4], init: {np.arange(48).tolist()}}}
          at: {{type: int, init: [2]}}
        steps:
          - {{call: mark.yaml, args: {{m: "cube[1, :]"}}}}
          - {{call: mark.yaml, args: {{m: "cube[at[0], :]"}}}}
          - {{expect: cube, equals: {want.tolist()}}}
        """).clean()


def test_own_resources_start_afresh_at_each_call(clpipe):
    clpipe.write("own.yaml", """
        params: {k: 0}
        buffers: {a: {type: int, shape: 2, init: k}, b: {type: int, shape: 3, init: [1, 2, 3]}}
        steps:
          - assert: len(a) == 2 and sum(a) == 2 * k and sum(b) == 6
          - {fill: b, with: 9}
          - swap: [a, b]
        """)
    clpipe.run("steps: {for: k in range(3), do: {call: own.yaml, args: {k: k}}}").clean()


def test_a_call_sees_no_memory_of_the_one_before(clpipe):
    clpipe.write("ones.yaml", """
        params: {count: 4}
        kernels: [{code: "kernel void one(global int* a) { a[get_global_id(0)] = 1; }"}]
        buffers: {own: {type: int, shape: 4}}
        steps: [{run: one, args: [own], global: count}, {expect: own, equals: 1}]
    """)
    for counts, status, codes in [("4, 4, 4", 0, []), ("4, 4, 2", 1, ["partly-written", "mismatch"])]:
        clpipe.write("p.yaml", f"steps: [{{for: 'm in [{counts}]', do: {{call: ones.yaml, args: {{count: m}}}}}}]")
        assert clpipe("test", "p.yaml").check(status).codes == codes


def test_a_call_sees_no_variable_of_the_one_before(clpipe):
    clpipe.write("inner.yaml", "params: {k: 0}\nsteps: [{if: k == 0, set: {v: 5}}, {print: v}]")
    clpipe.write("outer.yaml", "params: {k: 0}\nsteps: [{set: {w: k}}, {call: inner.yaml, args: {k: w}}, {print: w}]")
    text = "steps: [{for: 'm in [0, @]', do: [{call: outer.yaml, args: {k: m}}, {print: m}]}]"
    clpipe.run(text.replace("@", "0")).clean()
    clpipe.run(text.replace("@", "1")).check(2, "unset-variable", "at m=1")


def test_an_image_of_the_caller_sees_what_a_swapping_callee_leaves(lib):
    lib.run("""
        buffers: {a: {type: int, shape: 64, init: 1}}
        images: {over_a: {order: r, type: signed_int32, over: a}}
        steps:
          - {call: lib/shift.yaml, args: {data: a, passes: 3}}
          - {expect: a, equals: 4}
          - {expect: over_a, equals: 4}
    """).clean()


def test_a_name_that_changes_its_shape_needs_a_slice(lib):
    pipeline = """
        buffers: {a: {type: int, shape: 4, init: 0}, b: {type: int, shape: 99, init: 1}}
        steps: [{swap: [a, b]}, {call: lib/shift.yaml, args: {data: "a[0:64]"}}, {assert: sum(a) == 163}]
        """
    lib.run(pipeline).clean()
    lib.run(pipeline.replace("[0:64]", "")).check(2, "swaps change the shape of 'a'")
    lib.run(pipeline.replace("[0:64]", "[:]")).check(2, "no fixed shape")
    lib.run(pipeline.replace("[0:64]", "[0:100]")).check(2, "slice-bounds")


def test_a_bound_struct_needs_the_header(lib):
    result = lib.validate("""
        structs: {P: {x: int}}
        buffers: {a: {type: P, shape: 4, init: 0}}
        steps: {call: lib/shift.yaml, args: {data: a}}
        """, *OFFLINE)
    assert result.check(2, '#include "clpipe/structs.h"').codes == ["compile-error"]


def test_images_samplers_and_structs(clpipe):
    clpipe.write("pick.yaml", """
        params: {w: 1, h: 1, C: unorm_int8, T: int}
        kernels:
          - defines: {T: {text: "${T}"}}
            code: |
              #include "clpipe/structs.h"
              kernel void pick(read_only image2d_t im, sampler_t s, global T* out) {
                out->part.v = read_imagef(im, s, (int2)(-1, 0)).x + 100;
              }
        images: {im: {order: rgba, type: "${C}", size: [w, h]}}
        samplers: {s: {addressing: clamp}}
        buffers: {out: {type: "${T}", shape: 1}}
        steps: [{run: pick, args: [im, s, out], global: 1}, {assert: w == 3 and h == 2}]
        """)
    clpipe.run("""
        structs: {Inner: {v: float}, Outer: {part: Inner}}
        images: {photo: {order: rgba, type: float, size: [3, 2], init: 7}}
        samplers: {other: {}, edge: {addressing: clamp_to_edge}}
        buffers: {a: {type: Outer, shape: 1}, b: {like: a}}
        steps:
          - {call: pick.yaml, args: {im: photo, s: edge, out: a}}
          - {call: pick.yaml, args: {im: photo, out: b, T: Outer}}
          - assert: a[0].part.v == 107 and b[0].part.v == 100
        """).clean()


def test_paths_start_at_the_callee(clpipe):
    clpipe.write("lib/in/a.csv", "1\n2\n")
    clpipe.write("lib/io.yaml", """
        params: {to: x.csv}
        buffers: {d: {type: int, shape: 2, init: {file: in/a.csv}}}
        steps:
          - for: f in files("in/*.csv")
            do: {expect: d, equals: {file: "${f}"}}
          - {expect: d, golden: gold.npy}
          - {save: d, to: "${to}"}
          - {expect: d, equals: {file: "${to}"}}
        """)
    clpipe.run("""
        steps:
          - {call: lib/io.yaml, args: {to: plain/d.npy}}
          - for: k in range(2)
            do: {call: lib/io.yaml, args: {to: "d${k}.npy"}}
        """, "--update-golden", "--out", "o").clean()
    for path in ("lib/gold.npy", "o/plain/d.npy", "o/d1.npy"):
        assert np.load(clpipe.folder / path).tolist() == [1, 2]
    clpipe.run("steps: {call: lib/io.yaml, args: {to: lib/io.yaml}}").check(2, "overwrites-source")


@pytest.mark.parametrize("step, code, phrases", [
    ("shift.yaml, args: {data: a, n: 32}", "binding-mismatch", ["int[64]", "int[32]", "n is 32, as given"]),
    ("into.yaml, args: {src: a, dst: f}", "binding-mismatch", ["float[8]", "int[64]", "taken from 'a'"]),
    ("shift.yaml, args: {data: m}", "binding-mismatch", ["int[2, 32]", "b[:]"]),
    ("shift.yaml, args: {data: 3}", "binding-mismatch", ["takes a buffer or an image"]),
    ("shift.yaml, args: {amount: a}", "binding-mismatch", ["takes a value"]),
    ("shift.yaml, args: {data: 'm[:, 0:4]'}", "binding-mismatch", ["gaps"]),
    ("shift.yaml, args: {data: 'a[0:k + 1]'}", "binding-mismatch", ["no fixed shape"]),
    ("shift.yaml, args: {data: 'a[0:min(40, 64 - 12 * k)]'}", "binding-mismatch", ["int[28]", "int[40]", "k=3"]),
    ("shift.yaml, args: {data: 'a[0:65]'}", "slice-bounds", []),
    ("shift.yaml, args: {dta: a}", "unknown-binding", ["did you mean 'data'"]),
    ("shift.yaml, args: {amount: nope}", "unknown-name", []),
    ("shift.yaml, args: {n: k}", "not-constant", ["'n' is needed before the steps run"]),
    ("shift.yaml, args: {passes: 10}", "constraint", ["called from here"]),
    ("shift.yaml, args: {passes: 4 * k}", "constraint", ["passes is 12", "called from here"]),
    ("shift.yaml, args: {amount: 0.5}", "value-does-not-fit", ["called from here"]),
    ("into.yaml, args: {src: blank, dst: a}", "never-written", ["called from here"]),
    ("into.yaml, args: {n: 1 << 40}, allow: total-memory", "allocation-size", ["into/src", "called from here"]),
    ("pair.yaml, args: {x: a, y: a}", "swap-mismatch", ["bound to 'y' as well"]),
    ("pair.yaml, args: {z: a}", "swap-mismatch", ["another shape"]),
    ("none.yaml", "cannot-read", []),
    ("../p.yaml", "call-cycle", ["p.yaml calls itself"]),
    ("back.yaml", "call-cycle", ["p.yaml -> back.yaml -> p.yaml"]),
])
def test_a_mistake_is_explained_at_the_call(lib, step, code, phrases):
    lib.write("lib/back.yaml", "steps: {call: ../p.yaml, if: false}")
    lib.write("lib/pair.yaml", """
        buffers: {x: {type: int, shape: 64, init: 0}, y: {like: x}, z: {like: x}, w: {type: int, shape: 1}}
        steps: [{swap: [x, y]}, {swap: [z, w]}]
        """)
    result = lib.validate(f"""
        buffers:
          a: {{type: int, shape: 64, init: 0}}
          m: {{type: int, shape: [2, 32], init: 0}}
          f: {{type: float, shape: 8, init: 0}}
          blank: {{like: a}}
        steps:
          - for: k in range(4)
            do: {{call: lib/{step}}}
        """, *OFFLINE).check(2, "p.yaml:8:", *phrases)
    assert set(result.codes) == {code}


def test_a_failed_check_and_a_crash_cite_every_call(clpipe):
    clpipe.write("inner.yaml", """
        params: {crash: false}
        kernels: {code: "kernel void wild(ulong at) { *(volatile global int*)at = 1; }"}
        buffers: {d: {type: int, shape: 1, init: 0}}
        steps:
          - {run: wild, args: [8], global: 1, if: crash}
          - {expect: d, equals: 1}
        """)
    clpipe.write("mid.yaml", "params: {crash: false}\nsteps: {call: inner.yaml, args: {crash: crash}}")
    pipeline = "params: {crash: false}\n\nsteps: {call: mid.yaml, args: {crash: crash}}"
    clpipe.run(pipeline).check(1, "inner.yaml:6:", "mid.yaml:2:", "p.yaml:3:")
    clpipe.run(pipeline, "--set", "crash=true").check(3, "inner.yaml:5:", "mid.yaml:2:", "p.yaml:3:")


def test_require_and_allow_stay_with_the_callee(clpipe):
    clpipe.write("rare.yaml", "require: has_extension('cl_none')\nkernels: [absent.cl]")
    clpipe.run("steps: {call: rare.yaml}").check(77, "cl_none")
    clpipe.write("loose.yaml", """
        allow: [never-written, allocation-size, total-memory]
        buffers: {d: {type: int, shape: 1 << 40}}
        steps: {print: "d[0]"}
        """)
    pipeline = "buffers: {e: {type: int, shape: 1}}\nsteps:\n- {call: rare.yaml, if: false, else: {call: loose.yaml}}"
    clpipe.validate(pipeline, *OFFLINE).clean()
    assert clpipe.validate(pipeline + "\n- print: e", *OFFLINE).codes == ["never-written"]


def test_each_file_has_its_own_order(lib):
    two = "buffers: {d: {type: int, shape: 4, init: 0}}\nsteps: [{fill: d, with: 1}, {fill: d, with: 2}]\n"
    lib.write("inferred.yaml", two)
    lib.write("racy.yaml", two + "order: explicit")
    lib.validate("steps: {call: racy.yaml}", *OFFLINE).check(2, "missing-event", "called from here")
    caller = """
        order: explicit
        buffers: {a: {type: int, shape: 4}}
        steps:
          - {id: last, call: lib/into.yaml, args: {src: a}, after: first}
          - {id: first, call: inferred.yaml, args: {d: a}}
        """
    lib.run(caller).clean()
    lib.validate(caller.replace(", after: first", ""), *OFFLINE).check(2, "add `after: [last]` to 'first'")


def test_calls_show_under_their_names_and_overlap(lib):
    lib.write("p.yaml", """
        buffers: {a: {type: int, shape: 4, init: 1}, b: {like: a, init: 2}}
        steps:
          - {call: lib/shift.yaml, args: {data: a}}
          - {call: lib/shift.yaml, args: {data: b}}
          - {id: third, call: lib/shift.yaml, args: {data: a}}
        """)
    lib("plan", "p.yaml").clean("call lib/shift.yaml", "shift#2/step: run add", "third/spare", "queue 1")
    lib("bench", "p.yaml", "--repeats", "1").clean("shift/step", "shift#2/step", "third/step")
    lib("run", "p.yaml", "--stop-after", "shift#2/step", "--dump", "shift#2/spare").clean()
    assert np.load(lib.folder / "shift#2/spare.npy").tolist() == [3] * 4


def test_diff_looks_inside_calls(lib):
    lib.write("idle.yaml", "steps: {assert: true}")
    lib.write("p.yaml", """
        params: {k: 1, check: false}
        buffers: {a: {type: int, shape: 64, init: 1}}
        steps:
          - {call: idle.yaml, if: check}
          - {call: lib/shift.yaml, args: {data: "a[0:32]", amount: k}}
        """)
    lib("diff", "p.yaml", "--against-set", "check=true").clean("no difference")
    lib("diff", "p.yaml", "--against-set", "k=2").check(1, "'shift/step' is the first to differ", "p.yaml:5:")


def test_an_image_stays_over_the_bound_buffer(clpipe):
    clpipe.write("view.yaml", """
        buffers: {d: {type: float, shape: 64, init: 0}}
        images: {v: {kind: 1d_buffer, order: r, type: float, over: d}}
        steps: [{expect: v, equals: 5}]
        """)
    start = "buffers: {b: {type: float, shape: 64, init: 4}, a: {like: b, init: 5}}\nsteps:\n"
    clpipe.run(start + "- {call: view.yaml, args: {d: a}}").clean()
    clpipe.run(start + "- {call: view.yaml, args: {d: 'a[:]'}}").check(2, "would not share its memory")
    clpipe.run(start + "- swap: [a, b]\n- {call: view.yaml, args: {d: b}}").check(2, "a swap has given other memory")


def test_expansion_has_limits(clpipe):
    for level in range(40):
        clpipe.write(f"w{level}.yaml", "steps:\n" + (level > 0) * 30 * f"- call: w{level - 1}.yaml\n")
    clpipe("validate", "w2.yaml", *OFFLINE).clean()
    assert clpipe("validate", "w9.yaml", *OFFLINE).check(2, "10000 calls").codes == ["call-limit"]
    assert clpipe("validate", "w39.yaml", *OFFLINE).check(2, "32 levels").codes == ["call-limit"]


def test_bind_takes_sizes_and_types_from_a_file(lib):
    data = np.arange(5, dtype=np.float32)
    np.save(lib.folder / "d.npy", data)
    lib("run", "lib/shift.yaml", "--bind", "data=d.npy", "--dump", "data").clean()
    result = np.load(lib.folder / "data.npy")
    assert result.dtype == np.float32 and result.tolist() == (data + 1).tolist()
    np.arange(6, dtype=np.int32).tofile(lib.folder / "d.bin")
    lib.write("d.csv", "1\n2\n3\n")
    lib("plan", "lib/shift.yaml", "--bind", "data=d.bin", *OFFLINE).clean("n=6, T=int")
    lib("plan", "lib/into.yaml", "--bind", "dst=d.csv", "--set", "T=float", *OFFLINE).clean("n=3, T=float")
    for options, phrases in [
            (["data=d.npy", "--set", "n=4"], ["float[5]", "float[4]"]),
            (["data=d.npy", "--set", "T=int"], ["float[5]", "int[5]"]),
            (["data=none.npy"], ["cannot-read"]), (["data"], ["NAME=FILE"]), (["n=d.npy"], ["--set"])]:
        assert len(lib("validate", "lib/shift.yaml", *OFFLINE, "--bind", *options).check(2, *phrases).codes) == 1


def test_bind_skips_the_declared_file(clpipe):
    clpipe.write("p.yaml", """
        images: {photo: {init: {file: absent.png}}}
        steps: {print: "${photo.width} by ${photo.height}"}
        """)
    np.save(clpipe.folder / "small.npy", np.zeros((2, 3, 4), np.uint8))
    clpipe("run", "p.yaml", "--bind", "photo=small.npy").clean("3 by 2")


def test_the_examples_take_any_length(clpipe):
    for folder in ("kernels", "pipelines"):
        shutil.copytree(ROOT / folder, clpipe.folder / folder)
    buffers, steps, wanted = {}, [], {}
    for n in (1, 2, 257, 70001):
        data = np.random.default_rng(n).integers(-99, 99, n).astype(np.int32)
        np.save(clpipe.folder / f"{n}.npy", data)
        buffers |= {f"v{n}": {"init": {"file": f"{n}.npy"}}, f"s{n}": {"like": f"v{n}"},
                    f"t{n}": {"type": "int", "shape": 1}}
        steps += [{"call": "pipelines/scan.yaml", "args": {"values": f"v{n}", "sums": f"s{n}", "check": False}},
                  {"call": "pipelines/reduce.yaml", "args": {"values": f"v{n}", "total": f"t{n}"}},
                  {"call": "pipelines/bitonic-sort.yaml", "args": {"keys": f"v{n}", "check": False}}]
        wanted |= {f"v{n}": np.sort(data), f"s{n}": np.cumsum(data), f"t{n}": [data.sum()]}
    clpipe.run(json.dumps({"buffers": buffers, "steps": steps}), *(f"--dump={name}" for name in wanted)).clean()
    for name, data in wanted.items():
        assert np.array_equal(np.load(clpipe.folder / f"{name}.npy"), data), name
