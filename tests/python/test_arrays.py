"""Arrays on their way in and out, and data that stays on the device."""

import threading

import clpipe
import numpy as np
import pytest

TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8",
         "ulong": "u8", "half": "f2", "float": "f4", "double": "f8"}
COPY = """
params: {rows: 1, columns: 1, T: int}
buffers:
  a: {type: "${T}", shape: [rows, columns], init: 0}
  b: {like: a}
steps: [{copy: a, to: b}]
"""
ADD = """
params: {n: 4, amount: 1, count: 0}
kernels: [{code: "kernel void add(global float* x, float by) { x[get_global_id(0)] += by; }"}]
buffers: {x: {type: float, shape: n, init: 0}}
steps: [{run: add, args: [x, amount], global: n}]
"""


def holding(declaration):
    return clpipe.loads("params: {n: 1, w: 1, h: 1}\n"
                        "structs: {Body: {id: uchar, at: float3, past: 'short[2]'}}\n" + declaration)


@pytest.mark.parametrize("seed", range(3))
def test_any_view_of_any_type_comes_back_the_same(seed):
    copy = clpipe.loads(COPY)
    random = np.random.default_rng(seed)
    for code in TYPES.values():
        whole = random.integers(0, 100, random.choice([5, 40, 700], 2)).astype(code)
        whole.flags.writeable = False
        repeated = np.broadcast_to(whole[0], whole.shape)
        for view in (whole, whole.T, whole[::-2, 1::3], whole.astype(">" + code), repeated):
            back = copy.run(a=view)["b"]
            assert back.dtype == code and np.array_equal(back, view)


@pytest.mark.parametrize("kind, lanes", [("float2", 2), ("float3", 3), ("float16", 16), ("'float[5]'", 5)])
def test_lanes_are_a_last_axis(kind, lanes):
    data = np.arange(7 * lanes, dtype="f4").reshape(7, lanes)
    pipeline = holding(f"buffers: {{a: {{type: {kind}, shape: n}}}}")
    assert np.array_equal(pipeline.run(a=data)["a"], data)
    with pytest.raises(clpipe.Invalid):
        pipeline.run(a=np.zeros((7, lanes + 1), "f4"))


def test_complex_numbers_are_vectors():
    result = holding("buffers: {a: {type: float2, shape: n}}").run(a=np.array([1 + 2j, 3j], "c8"))
    assert result["a"].tolist() == [[1, 2], [0, 3]]


def test_fields_match_by_name_whatever_their_order_and_padding():
    pipeline = holding("buffers: {a: {type: Body, shape: n}, z: {type: float, shape: n, init: a.at.z}}")
    bodies = np.array([((5, 6), (1, 2, 3), 9)] * 3, [("past", "i2", 2), ("at", "f4", 3), ("id", "u1")])
    first = pipeline.run(a=bodies[::2])
    assert first["z"].tolist() == [3, 3] and first["a"].dtype.itemsize == 48
    again = pipeline.run(a=first["a"])["a"]
    assert all(np.array_equal(again[name], bodies[:2][name]) for name in ("id", "at", "past"))
    with pytest.raises(clpipe.Invalid, match=r"takes Body \{id: uchar, at: float\[3\].* holds \{.*at: double\[3\]"):
        pipeline.run(a=bodies.astype([("past", "i2", 2), ("at", "f8", 3), ("id", "u1")]))


@pytest.mark.parametrize("declared, shape, code", [
    ("order: rgba, type: unorm_int8, size: [w, h]", (3, 5, 4), "u1"),
    ("order: r, type: float, size: [w, h]", (3, 4), "f4"),
    ("order: rgba, type: half_float, size: [w, h, n], kind: 2d_array", (2, 3, 5, 4), "f2"),
    ("order: r, type: signed_int32, size: w, kind: 1d_buffer", (6,), "i4"),
])
def test_images(declared, shape, code):
    pixels = np.arange(np.prod(shape)).reshape(shape).astype(code)
    pipeline = holding(f"images: {{a: {{{declared}}}}}")
    first = pipeline.run(a=pixels)
    assert np.array_equal(first["a"].reshape(shape), pixels)
    assert np.array_equal(pipeline.run(a=first["a"])["a"], first["a"])
    assert np.array_equal(pipeline.run(a=first.on_device("a"))["a"], first["a"])
    with pytest.raises(clpipe.Invalid, match="but the array holds double"):
        pipeline.run(a=pixels.astype("f8"))


@pytest.mark.parametrize("value, phrase", [
    (np.zeros(3), r"takes float \(float32\), but the array holds double \(float64\)"),
    ([1, 2], "holds long"), (np.zeros(3, bool), "holds bool"), (None, "holds object"),
    (np.array(["a"]), "holds <U1"), (np.zeros(0, "f4"), "size of 0"), (np.zeros((2, 2), "f4"), r"float\[2, 2\]"),
    (np.zeros(3, "c8"), "holds float2"), (3, "takes a buffer or an image"),
])
def test_a_wrong_array_is_refused(value, phrase):
    with pytest.raises(clpipe.Invalid, match=phrase):
        clpipe.loads(ADD).run(x=value)


def test_each_run_has_its_own_values_and_its_own_result():
    add = clpipe.loads(ADD)
    amounts = [1, 2.5, np.float32(3), np.int64(4), 0, True, -6]
    results = [add.run(x=np.full(3 + i % 2, i, "f4"), amount=amount) for i, amount in enumerate(amounts * 3)]
    assert [result["x"][0] for result in results] == [i + amount for i, amount in enumerate(amounts * 3)]
    assert list(results[0]) == ["x"] and "y" not in results[0]
    with pytest.raises(KeyError):
        results[0]["y"]


def test_data_on_the_device_outlives_its_pipeline_and_never_changes():
    first = clpipe.loads(ADD).run(amount=5)
    data = first.on_device("x")
    add = clpipe.loads(ADD)
    assert [add.run(x=data)["x"][0] for _ in range(3)] == [6, 6, 6] and first["x"][0] == 5
    kept = add.run(amount=7).on_device("x")
    for _ in range(5):
        add.run()
    assert add.run(x=kept)["x"][0] == 8
    with pytest.raises(clpipe.Invalid, match=r"float\[4\], but 'a' has to be int\[4\]"):
        holding("buffers: {a: {type: int, shape: n}}").run(a=data)


def test_a_write_inside_a_call_or_through_an_image_leaves_the_argument_alone(tmp_path):
    (tmp_path / "add.yaml").write_text(ADD)
    source = clpipe.loads(ADD).run(amount=5)
    for step in ("{call: add.yaml, args: {x: 'x[0:2]'}}", "{fill: over_x, with: 6}"):
        result = clpipe.loads(f"""
            buffers: {{x: {{type: float, shape: 4}}}}
            images: {{over_x: {{order: r, type: float, over: x}}}}
            steps: [{step}]
        """).run(x=source.on_device("x"))
        assert result["x"][0] == 6 and list(result) == ["x", "over_x"]
    assert source["x"][0] == 5


def test_poison_shows_what_an_earlier_run_would_hide():
    fill = clpipe.loads("""
        params: {count: 4}
        buffers: {x: {type: float, shape: 4}}
        steps: [{fill: "x[0:count]", with: 1}]
    """, poison=True)
    assert fill.run()["x"][3] == 1
    assert np.isnan(fill.run(count=3)["x"][3])


def test_an_image_over_a_buffer_gets_its_data_through_that():
    pipeline = clpipe.loads("buffers: {a: {type: int, shape: 2}}\n"
                            "images: {im: {order: r, type: signed_int32, over: a, init: 5}}")
    assert pipeline.run(a=np.array([1, 2], "i4"))["im"].ravel().tolist() == [1, 2]
    with pytest.raises(clpipe.Invalid, match="give the data to 'a'"):
        pipeline.run(im=np.array([1, 2], "i4"))


def test_data_that_is_handed_on_and_on_keeps_no_chain():
    pipeline = clpipe.loads("buffers: {a: {type: int, shape: 2, init: 7}}")
    result = pipeline.run()
    for _ in range(50_000):
        result = pipeline.run(a=result.on_device("a"))
    assert result["a"][1] == 7
    # A chain would be freed by recursion, which this stack is too small for.
    held = [result]
    del result
    before = threading.stack_size(1 << 18)
    freeing = threading.Thread(target=held.clear)
    freeing.start()
    freeing.join()
    threading.stack_size(before)


def test_a_struct_with_an_array_of_three_lanes_comes_back_in():
    pipeline = clpipe.loads("structs: {S: {v: 'float3[2]'}}\nbuffers: {a: {type: S, shape: 3, init: 2}}")
    again = pipeline.run(a=pipeline.run()["a"])["a"]
    assert (again["v"][..., :3] == 2).all()


def test_a_file_that_gave_a_size_is_read_again_when_it_changes(tmp_path):
    pipeline = clpipe.loads("buffers: {a: {init: {file: a.csv}}}")
    for text in ("1", "1,2,3"):
        (tmp_path / "a.csv").write_text(text)
        assert len(pipeline.run()["a"]) == len(text.split(","))


def test_a_split_launch_takes_and_gives_arrays():
    add = clpipe.loads("devices: {a: 0, b: 0}" + ADD.replace("global: n", "global: n, device: [a, b]"))
    x = np.arange(100_000, dtype=np.float32)
    first = add.run(x=x, amount=2)
    second = add.run(x=first.on_device("x"), amount=3)
    assert (first["x"] == x + 2).all() and (second["x"] == x + 5).all()
    assert (add.run()["x"] == 1).all()
