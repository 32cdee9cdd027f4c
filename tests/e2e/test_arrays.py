"""Sums over an index, array functions and slices with a step, beside NumPy."""

import json
import os

import numpy as np
import pytest

STAGED = {"CLPIPE_STAGED_TRANSFERS": "1"}
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8",
         "ulong": "u8", "half": "f2", "float": "f4", "double": "f8"}
SMALL = """
buffers:
  a: {type: int, shape: 100, init: i -> i}
  f: {type: float, shape: 100, init: "i -> if(i == 70, nan, i + 1)"}
  out: {type: int, shape: 10}
steps:
"""


def computed(clpipe, inputs, wanted):
    """Fills a buffer from each expression in `wanted`, and compares it with NumPy's array."""
    buffers, steps = {}, []
    for name, array in inputs.items():
        np.save(clpipe.folder / f"{name}.npy", array)
        buffers[name] = {"init": {"file": f"{name}.npy"}}
    for number, (text, array) in enumerate(wanted.items()):
        kind = next(name for name, code in TYPES.items() if np.dtype(code) == np.asarray(array).dtype)
        buffers[f"out{number}"] = {"type": kind, "shape": list(np.shape(array)) or 1, "init": text}
        steps.append({"save": f"out{number}", "to": f"out{number}.npy"})
    clpipe.run(json.dumps({"buffers": buffers, "steps": steps}), "--out", ".").clean()
    for number, (text, array) in enumerate(wanted.items()):
        got = np.load(clpipe.folder / f"out{number}.npy").reshape(np.shape(array))
        if got.dtype.kind == "f":
            np.testing.assert_allclose(got, array, rtol=1e-12, atol=1e-12, err_msg=text)
        else:
            np.testing.assert_array_equal(got, array, err_msg=text)


@pytest.mark.parametrize("kind", TYPES)
def test_array_functions_agree_with_numpy(clpipe, kind):
    random = np.random.default_rng(list(TYPES).index(kind))
    count = int(random.choice([40, 3000, 300_000]))
    x = np.frombuffer(random.bytes(count * np.dtype(TYPES[kind]).itemsize), TYPES[kind]).copy()
    x[random.integers(0, count, count // 2)] = x[:count // 2]
    if x.dtype.kind == "f":
        x[[3, 9, 20, 21, 22]] = [0.0, -0.0, np.inf, -np.inf, np.nan]
    small = random.integers(0, 100, count).astype(x.dtype)
    keys = random.integers(0, 17, count).astype("i4")
    wide = "f8" if x.dtype.kind == "f" else "i8"
    bits = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}[x.itemsize]
    computed(clpipe, {"x": x, "small": small, "keys": keys}, {
        "sort(x)": np.sort(x), "argsort(x)": np.argsort(x, kind="stable"),
        "argmin(x)": np.argmin(x), "argmax(x)": np.argmax(x), "argmax(small)": np.argmax(small),
        "min(x)": x.min(), "cumsum(small)": np.cumsum(small.astype(wide)),
        "cumsum(small) - keys": np.cumsum(small.astype(wide)) - keys,
        "bincount(keys, 20)": np.bincount(keys, minlength=20),
        "bincount(small, 100, keys)": np.bincount(small.astype("i8"), keys, 100),
        "eq(x, small)": (x == small).astype("u1"), "sum(ne(x, x))": np.sum(x != x),
        f"as_{bits}(x)": x.view(TYPES[bits]), "x[3:37:5]": x[3:37:5], "x[::-1]": x[::-1], "x[30:2:-4]": x[30:2:-4],
        "sort(small * 2 - keys)[1::2]": np.sort(small.astype(wide) * 2 - keys)[1::2],
        "i -> small[argsort(keys)[i]]": small[np.argsort(keys, kind="stable")],
    })


@pytest.mark.parametrize("seed", range(4))
def test_sums_over_an_index_agree_with_numpy(clpipe, seed):
    random = np.random.default_rng(seed)
    rows, inner, cols = [(1, 2500, 2), (37, 41, 43), (1100, 3, 2), (3, 70, 5)][seed]
    a, b = random.normal(size=(rows, inner)), random.normal(size=(inner, cols))
    n = random.integers(-9, 9, (rows, inner)).astype("i4")
    ends = np.sort(random.integers(0, a.size, 30)).astype("i4")
    distances = ((a[:, :, None] - b[None]) ** 2).sum(1)
    ks, rs = f"for k in range({inner})", f"for r in range({rows})"
    computed(clpipe, {"a": a, "b": b, "n": n, "ends": ends}, {
        f"r, c -> sum(a[r, k] * b[k, c] {ks})": a @ b,
        "r, c -> sum(a[r, :] * b[:, c])": a @ b,
        f"r -> argmin(sum((a[r, k] - b[k, c]) ** 2 {ks}) for c in range({cols}))": distances.argmin(1),
        f"r -> mean(n[r, k] {ks})": n.mean(1),
        f"r -> sum(a[r, k] {ks} if n[r, k] > 0)": (a * (n > 0)).sum(1),
        f"r -> max(n[r, k] for k in range({inner - 1}, -1, -2))": n[:, ::-2].max(1),
        f"r -> any(n[r, k] == 8 {ks}) + 2 * all(n[r, :] > -9)": (n == 8).any(1) + 2 * (n > -9).all(1),
        "r -> argmax(n[r, ::2])": n[:, ::2].argmax(1),
        "i -> sum(a[k] for k in range(ends[i], ends[i + 1]))":
            np.array([a.flat[low:high].sum() for low, high in zip(ends, ends[1:])]),
        f"sum(a[r, k] * b[k, c] {rs} {ks} for c in range({cols}))": (a @ b).sum(),
        f"sum(n[r, k] {rs} for k in range(min(r, {inner})) if k % 2)": np.tril(n, -1)[:, 1::2].sum(dtype="i8"),
        f"argmin(n[r, k] {rs} {ks})": n.argmin(),
        "sum(x * x for x in n)": (n * n).sum(dtype="i8"),
        "max(abs(a - n))": abs(a - n).max(),
        "a[::-1, 1::2] * 2": a[::-1, 1::2] * 2,
    })


def test_they_work_wherever_expressions_do(clpipe):
    clpipe.run("""
        let: {n: "sum(k for k in range(5))", weights: [1, 2, 0.5], total: "sum(w for w in weights)"}
        kernels: [{code: "kernel void put(global long* out, long value) { out[0] = value; }"}]
        buffers:
          a: {type: int, shape: n, init: i -> 9 - i}
          half_of: {type: int, shape: "len(a[::2])", init: "a[::2]"}
          v: {type: float2, shape: 100, init: "i -> float2(i, -i)"}
          out: {type: long, shape: 1}
        steps:
          - {run: put, args: [out, "argmin(a) + max(a[k] for k in range(n) if k > 4)"], global: 1}
          - {expect: out, equals: 13}
          - {expect: half_of, equals: [9, 7, 5, 3, 1]}
          - set: {before: sort(a)}
          - {fill: a, with: "i -> before[i] * total * 2"}
          - {expect: a, equals: cumsum(before * 0 + 7) - 7}
          - {fill: v, with: v * 2 + 1}
          - assert: v[99] == float2(199, -197) and sum(v[k] for k in range(100)) == 200 and v[::50].x == [1, 101]
          - for: x in sort([3, 1, 2])
            do: [{print: "x=${x} ${cumsum([x, 1])} ${eq(before[:2], 1)} ${max(v.x > 3)}"}]
          - assert: as_float(0x3fc00000) == 1.5 and as_int(0xffffffff) == -1 and as_uchar4(258) == [2, 1, 0, 0]
        """).clean("x=1 [1, 2] [false, true] true\nx=2")


def test_no_list_is_built(clpipe):
    clpipe.run("""
        buffers:
          a: {type: uchar, shape: 4_000_001, init: i -> i % 251}
          b: {like: a, init: a // 2}
        steps:
          - set: {kept: a, halves: a // 2}
          - {fill: a, with: 0}
          - assert: halves == b and kept[4_000_000] == 64 and max(kept - b) == 125 and a != b
        """).clean()


def test_results_do_not_depend_on_the_cores(clpipe):
    pipeline = """
        buffers: {a: {type: double, shape: 600_000, init: {normal: [0, 1e6]}}}
        steps: [print: "${sum(a)} ${sum(a[k] ** 3 for k in range(len(a)))} ${sum(a) - sum(sort(a))}"]
        """
    cores = os.sched_getaffinity(0)
    on_all = clpipe.run(pipeline).clean().stdout.splitlines()[0]
    try:
        os.sched_setaffinity(0, {min(cores)})
        assert clpipe.run(pipeline).clean().stdout.splitlines()[0] == on_all
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("step, code, phrase", [
    ('assert: sum(a[k + 1] for k in range(100)) > 0', "slice-bounds", "index 100 is past the end of 'a'"),
    ('{fill: out, with: "i -> sum(a[10 * i + k] for k in range(11))"}', "slice-bounds", "at out[9]"),
    ('assert: sum(a[j] for k in range(3)) > 0', "unknown-name", "'j'"),
    ('assert: sum(k for k in range(0, 9, 0)) > 0', "invalid-value", "step of 0"),
    ('assert: sum(k for k in range(1 << 60)) > 0', "expression-too-large", "the limit is 1000000000000"),
    ('assert: sum(k for k, j in range(3)) > 0', "expression-syntax", "expected `in`"),
    ('assert: min(a[k] for k in range(0)) > 0', "bad-operand", "at least 1 value"),
    ('{fill: out, with: "[k for k in range(10)]"}', "misplaced-word", "i -> 2 * i"),
    ('{fill: out, with: sort(a)}', "wrong-count", "this list has 100 values, but 'out' is int[10]"),
    ('{fill: out, with: "bincount(a, 11)"}', "wrong-count", "11 values"),
    ('{fill: out, with: "bincount(a, 10, f[1:])"}', "wrong-count", "100 keys, but 99 weights"),
    ('assert: all(a[1:] > a)', "wrong-count", "one side has 99 values, but the other has 100"),
    ('assert: sort(a)[100] > 0', "slice-bounds", "index 100"),
    ('{fill: a, with: "a[argsort(a)]"}', "wrong-type", "an index is one number"),
    ('assert: sum(k for k in 5) > 0', "wrong-type", "range(n)"),
    ('assert: sum(a[::0]) > 0', "slice-bounds", "step of 0"),
    ('assert: eq(a, a)', "wrong-type", "a condition needs one"),
    ('assert: sort(a)', "wrong-type", "a condition needs one"),
    ('assert: as_ulong(f[0]) > 0', "wrong-type", "8 bytes, but this is float"),
    ('{fill: "a[::2]", with: 0}', "not-a-resource", "step"),
])
def test_mistakes_are_found_before_the_run(clpipe, step, code, phrase):
    result = clpipe.validate(f"{SMALL}  - {step}\n", "--profile", "nvidia-h100").check(2, phrase, "p.yaml:6")
    assert result.codes[:1] == [code]


@pytest.mark.parametrize("step, status, phrase", [
    ('{fill: out, with: "bincount(a, 10)"}', 2, "key number 10 is 10, but there are 10 bins"),
    ('assert: sum(100 // (a[k] - 50) for k in range(100)) > 0', 2, "100 // 0 divides by zero"),
    ('assert: max(cumsum(a + (1 << 62))) > 0', 2, "does not fit in a long"),
    ('assert: sort(a) == a + 1', 1, "the left side is [0, 1, 2,"),
    ('assert: all(f[k] for k in range(100))', 1, "is nan"),
    ('assert: all(f[k] and true for k in range(100))', 1, "is nan"),
    ('assert: sum(1 for k in range(100) if f[k]) == 100', 1, "the left side is nan"),
    ('assert: max(f[k] for k in range(100)) < 1000', 1, "the left side is nan"),
])
def test_what_only_the_data_shows(clpipe, step, status, phrase):
    clpipe.run(f"{SMALL}  - {step}\n").check(status, phrase)


def test_a_pipeline_may_use_the_names_for_its_own_things(clpipe):
    clpipe.run("""
        params: {eq: float, for: 2, in: 3}
        let: {argmax: "argmax([1, 5, 2])"}
        structs: {sort: {a: int, b: int}}
        kernels: [{code: "typedef int2 cumsum; kernel void nothing(global cumsum* x) {}"}]
        buffers: {ne: {type: sort, shape: 1, init: "sort(for, in)"}}
        steps: [assert: "ne[0].b == 3 and eq(0.1) != 0.1 and argmax == 1 and cumsum(7, 8).y == 8"]
        """).clean()


def test_a_large_buffer_is_reduced_on_the_device(clpipe):
    pipeline = """
        buffers: {a: {type: double, shape: 1 << 21, init: "i -> if(i == 5, 1e17, if(i == 9, -1e17, 0.5))"}}
        steps:
          - print: "${sum(a[:])} ${max(a)}"
          - {fill: "a[10:14]", with: [1.5e308, 1.5e308, -1.5e308, -1.5e308]}
          - print: "${sum(a)}"
        """
    clpipe.run(pipeline).clean("1048575 1e+17\ninf")
    cache = clpipe.folder / "cache"
    clpipe.run(pipeline, "--guard", env=STAGED | {"XDG_CACHE_HOME": str(cache)}).clean("1048575 1e+17\ninf")
    assert len(list(cache.glob("clpipe/programs/*"))) == 2


def test_running_sums_that_several_threads_share(clpipe):
    clpipe.run("""
        buffers:
          x: {type: int, shape: 600001, init: i -> i}
          sums: {type: long, like: x, init: cumsum(x)}
        steps: [{expect: sums, equals: "i -> i * (i + 1) // 2"}]
    """).clean()
