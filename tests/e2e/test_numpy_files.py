"""What NumPy saves loads, and what clpipe saves opens in NumPy."""

import math
import subprocess

import numpy as np
import pytest

SCALARS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
           "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8"}
STRUCTS = """
structs:
  Inner: {flag: uchar, weights: "half[2][3]"}
  Body: {id: short, pos: float3, inner: "Inner[2]", mass: double}
"""
INNER = [("flag", "u1"), ("weights", "f2", (2, 3))]
BODY = [("id", "i2"), ("pos", "f4", (3,)), ("inner", INNER, (2,)), ("mass", "f8")]


def pass_through(clpipe, inputs, preamble=""):
    """Loads each (array, declaration) into a buffer and returns what is saved from it."""
    buffers = steps = ""
    for number, (array, declaration) in enumerate(inputs):
        np.save(clpipe.folder / f"in{number}.npy", array)
        buffers += f"  b{number}: {{init: {{file: in{number}.npy}}, {declaration}}}\n"
        steps += f"  - {{save: b{number}, to: out{number}.npy}}\n"
    clpipe.run(f"{preamble}buffers:\n{buffers}steps:\n{steps}").clean()
    return [np.load(clpipe.folder / f"out{number}.npy") for number in range(len(inputs))]


def filled(dtype, count):
    def fill(array):
        for name in array.dtype.names or ():
            fill(array[name])
        if array.dtype.kind in "iuf":
            array[...] = np.random.default_rng(array.size).integers(0, 100, array.shape)
    array = np.zeros(count, dtype)
    fill(array)
    return array


def test_every_scalar_in_either_byte_order_and_axis_order(clpipe):
    arrays = [np.asarray(filled(byte_order + code, (2, 3, 5)), order=axis_order)
              for code in SCALARS.values() for byte_order in "<>" for axis_order in "CF"]
    for array, saved in zip(arrays, pass_through(clpipe, [(array, "") for array in arrays])):
        assert saved.dtype == array.dtype.newbyteorder("<")
        np.testing.assert_array_equal(saved, array)


def test_values_convert_to_the_declared_type(clpipe):
    wide = np.array([[0.1, -2.5, np.nan], [1e-40, np.inf, 7]])
    cases = [
        (wide, "type: float", wide.astype("f4")),
        (wide, "type: half, shape: 6", wide.astype("f2").ravel()),
        (np.asfortranarray(wide), "type: float3", wide.astype("f4")),
        (np.arange(6), "type: uchar, shape: [3, 2]", np.arange(6, dtype="u1").reshape(3, 2)),
        (np.arange(8.0), "type: int4", np.arange(8, dtype="i4").reshape(2, 4)),
        (np.array([2**64 - 1], "u8"), "type: float", np.array([2**64], "f4")),
        (np.array([True, False]), "", np.array([1, 0], "u1")),
        (np.array([1 + 2j, 3j]), "type: float2", np.array([[1, 2], [0, 3]], "f4")),
        (np.float32(4), "", np.array([4], "f4")),
    ]
    for (_, _, expected), saved in zip(cases, pass_through(clpipe, [case[:2] for case in cases])):
        assert (saved.dtype, saved.shape) == (expected.dtype, expected.shape)
        np.testing.assert_array_equal(saved, expected)


def test_struct_fields_match_by_name(clpipe):
    shuffled = np.dtype([("mass", ">f4"), ("label", "U5"), ("inner", INNER[::-1], (2,)), ("id", ">i8"),
                         ("pos", [("z", "f8"), ("y", "f8"), ("x", "f8")])], align=True)
    plain, other = filled(BODY, (3, 2)), filled(shuffled, 4)
    same, inferred, matched = pass_through(
        clpipe, [(plain, "type: Body"), (plain, ""), (other, "type: Body")], STRUCTS)
    assert same.dtype == inferred.dtype == matched.dtype == plain.dtype
    assert same.tobytes() == inferred.tobytes() == plain.tobytes()
    assert matched["id"].tolist() == other["id"].tolist()
    assert matched["mass"].tolist() == other["mass"].tolist()
    assert matched["pos"][:, 0].tolist() == other["pos"]["x"].tolist()
    assert matched["inner"]["weights"].tolist() == other["inner"]["weights"].tolist()


def test_every_version_of_the_format(clpipe):
    for major in (1, 2, 3):
        with open(clpipe.folder / f"{major}.npy", "wb") as file:
            np.lib.format.write_array(file, np.arange(3) * major, version=(major, 0))
    clpipe.run("""
        buffers: {a: {type: int, shape: 3}}
        steps:
          - for: v in range(1, 4)
            do:
              - {fill: a, with: {file: "${v}.npy"}}
              - {expect: a, equals: i -> i * v}
        """).clean()


@pytest.mark.parametrize("array, declaration, code, phrases", [
    (np.zeros((3, 2)), "type: float, shape: [2, 3]", "wrong-shape", ["double[3, 2]", "float[2, 3]"]),
    (np.zeros((3, 5)), "type: float3", "wrong-shape", ["double[3, 5]", "last axis of 3"]),
    (np.array([1, 2**31]), "type: int", "value-does-not-fit", ["2147483648", "a[1]"]),
    (np.array([1, 1.5]), "type: int", "value-does-not-fit", ["1.5", "a[1]"]),
    (np.array([1e300]), "type: float", "value-does-not-fit", ["1e+300"]),
    (np.zeros(2, [("id", "i4")]), "type: Body", "missing-field", ["'pos'", "it has id"]),
    (np.zeros(2, BODY), "type: float", "data-type", ["float", "id, pos, inner and mass"]),
    (np.array(["one", "two"]), "", "data-type", ["<U3"]),
    (np.array([None, 1]), "type: int", "data-type", ["Python objects"]),
])
def test_a_file_that_does_not_fit_is_explained(clpipe, array, declaration, code, phrases):
    np.save(clpipe.folder / "a.npy", array)
    result = clpipe.run(STRUCTS + "buffers: {a: {init: {file: a.npy}, %s}}\nsteps: [{print: a}]" % declaration)
    assert result.check(2, *phrases).codes == [code]


@pytest.mark.parametrize("name", ["in.npy", "in.csv", "in.bin"])
def test_a_loop_streams_a_file_in_windows(clpipe, name):
    data = np.arange(3000, dtype="i4").reshape(1000, 3)
    np.save(clpipe.folder / "in.npy", np.asfortranarray(data))
    np.savetxt(clpipe.folder / "in.csv", data, delimiter=",", header="x,y,z")
    np.pad(data, [(0, 0), (0, 1)]).tofile(clpipe.folder / "in.bin")
    clpipe.run("""
        buffers: {part: {type: int3, shape: 300}}
        steps:
          - for: start in range(0, 1000, 300)
            do:
              - set: {count: "min(300, 1000 - start)"}
              - {fill: "part[0:count]", with: {file: %s, offset: start}}
              - {save: "part[0:count]", to: out.npy, append: true}
              - {save: "part[0:count]", to: out.tsv, append: true, scale: 2}
              - {save: "part[0].y", to: firsts.npy, append: true}
        """ % name).clean()
    np.testing.assert_array_equal(np.load(clpipe.folder / "out.npy"), data)
    np.testing.assert_array_equal(np.loadtxt(clpipe.folder / "out.tsv"), 2 * data)
    np.testing.assert_array_equal(np.load(clpipe.folder / "firsts.npy"), data[::300, 1])


def test_slices_are_filled_copied_compared_and_saved(clpipe):
    grid = np.arange(30, dtype="i4").reshape(5, 6)
    np.save(clpipe.folder / "patch.npy", -np.arange(6).reshape(2, 3))
    clpipe.run("""
        buffers:
          grid: {type: int, shape: [5, 6], init: i -> i}
          row: {type: float, shape: 6, init: "grid[4, :]"}
        steps:
          - {fill: "grid[1:3, 2:5]", with: {file: patch.npy}}
          - {fill: "grid[:, 0]", with: "row[1:]"}
          - {copy: "grid[1:3, 3:5]", to: "grid[3:5, 1:3]"}
          - {expect: "grid[3:5, 1:3]", equals: [[-1, -2], [-4, -5]]}
          - {save: "grid[1:, :4]", to: corner.npy}
        """).clean()
    grid[1:3, 2:5] = -np.arange(6).reshape(2, 3)
    grid[:, 0] = np.arange(25, 30)
    grid[3:5, 1:3] = grid[1:3, 3:5]
    np.testing.assert_array_equal(np.load(clpipe.folder / "corner.npy"), grid[1:, :4])


def test_threads_append_to_a_large_file(clpipe):
    clpipe.run("""
        buffers: {a: {type: int, shape: 5_000_001, init: {repeat: [1, 2, 3, 4, 5, 6, 7]}}}
        steps: [{save: a, to: a.npy, append: true}, {save: "a[3:]", to: a.npy, append: true, scale: 2}]
        """).clean()
    once = np.arange(5_000_001) % 7 + 1
    np.testing.assert_array_equal(np.load(clpipe.folder / "a.npy"), np.concatenate([once, 2 * once[3:]]))


@pytest.mark.parametrize("nothing", [("f4", (0,)), (">f8", (2, 0)), ("S0",), ("U0",), ([],),
                                     ([("a", ">i2", (0,))], (3,))])
def test_a_field_of_no_bytes_is_passed_over(clpipe, nothing):
    array = np.zeros(3, [("w", ">i4"), ("unused", *nothing), ("x", "<f4")])
    array["w"], array["x"] = [1, 2, 3], [4, 5, 6]
    saved, = pass_through(clpipe, [(array, "")])
    assert saved.dtype.names == ("w", "x") and saved.tolist() == [(1, 4), (2, 5), (3, 6)]


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("name", ["größe", "µ ÿ", "温度", "a\xa0b", "it's", 'a "b", c', "'\"\\"])
def test_a_field_keeps_any_name(clpipe, name):
    array = np.array([(1, 2.5)], [(name, "i4"), ("x", "f4")])
    saved, = pass_through(clpipe, [(array, "")])
    assert saved.dtype == array.dtype and saved == array


def test_a_saved_table_quotes_its_header(clpipe):
    np.save(clpipe.folder / "in.npy", np.array([(1, 2)], [('größe, "net"', "i4"), ("x", "i4")]))
    clpipe.run("{buffers: {a: {init: {file: in.npy}}}, steps: {save: a, to: a.csv}}").clean()
    assert (clpipe.folder / "a.csv").read_text(encoding="utf-8") == '"größe, ""net""",x\n1,2\n'


@pytest.mark.parametrize("dtype, scalar", [("int8", "char"), ("uint8", "uchar"), ("int16", "short"),
                                           ("uint16", "ushort"), ("float16", "half")])
def test_a_numpy_name_that_is_a_vector_in_opencl(clpipe, dtype, scalar):
    pipeline = f"buffers: {{a: {{type: {dtype}, init: {{file: a.npy}}}}}}"
    np.save(clpipe.folder / "a.npy", np.ones(32, dtype))
    assert clpipe.validate(pipeline).check(0, f"is '{scalar}'").codes == ["vector-for-scalar"]
    np.save(clpipe.folder / "a.npy", np.ones(5, dtype))
    clpipe.validate(pipeline).check(2, f"is '{scalar}'")
    np.save(clpipe.folder / "a.npy", np.ones(32, "i4"))
    clpipe.validate(pipeline).clean()


@pytest.mark.parametrize("theirs, ours", [("bfloat16", "ushort"), ("bf16", "ushort"), ("float8_e4m3fn", "uchar"),
                                          ("float32", "float"), ("np.uint8", "uchar"), ("int64_t", "long"),
                                          ("fp16", "half"), ("u32", "uint"), ("complex64", "float2")])
def test_a_type_from_another_language_is_translated(clpipe, theirs, ours):
    clpipe.validate(f"buffers: {{a: {{type: {theirs}, shape: 1}}}}").check(2, "unknown-type", f"'{ours}'")


def test_windows_files_with_accented_paths_in_a_decimal_comma_locale(clpipe):
    made = subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", clpipe.folder / "de_DE"],
                          capture_output=True, check=False)
    german = {"LOCPATH": str(clpipe.folder), "LC_ALL": "de_DE"} if made.returncode == 0 else {}
    folder = clpipe.folder / "mes données"
    folder.mkdir()
    (folder / "größe 1.CSV").write_bytes("\ufeffMessung 1;\r\nMass;ID\r\n1,5;1\r\n-2,25;2\r\n;\r\n".encode())
    (folder / "p é.yaml").write_bytes("\ufeff".encode() + "\r\n".join([
        "structs: {Part: {id: int, mass: float}}",
        "buffers: {a: {type: Part, init: {file: größe 1.CSV}}}",
        "steps: [{save: a, to: résumé 2.csv}, {print: a.mass}]"]).encode())
    clpipe("run", folder / "p é.yaml", env=german).clean("[1.5, -2.25]")
    assert (clpipe.folder / "résumé 2.csv").read_text() == "id,mass\n1,1.5\n2,-2.25\n"


def test_an_error_in_a_table_points_into_the_table(clpipe):
    clpipe.write("t.csv", "a,b\n1,2\n3,\n")
    pipeline = "buffers: {a: {type: int, shape: [2, 2], init: {file: t.csv}}}\nsteps: [{print: a}]"
    assert clpipe.validate(pipeline).check(2, "t.csv:3:3", "p.yaml:1:").codes == ["empty-cell"]


def philox(counter, seed):
    words, key = counter, [seed % 2**32, seed >> 32]
    for _ in range(10):
        first, second = 0xD2511F53 * words[0], 0xCD9E8D57 * words[2]
        words = [second >> 32 ^ words[1] ^ key[0], second % 2**32,
                 first >> 32 ^ words[3] ^ key[1], first % 2**32]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return words


def number(seed, stream, position, bits, attempt=0):
    block, place = divmod(position, 128 // bits)
    words = philox([block, 0, stream, attempt], seed)
    return sum(word << 32 * i for i, word in enumerate(words)) >> bits * place & 2**bits - 1


def integer(seed, position, size):
    bits = 32 if size <= 2**32 else 64
    products = (number(seed, 0, position, bits, attempt) * size for attempt in range(99))
    return next(product >> bits for product in products if product % 2**bits >= 2**bits % size)


def normal(seed, position):
    first, second = (number(seed, 0, position // 2 * 2 + i, 64) for i in (0, 1))
    radius = math.sqrt(-2 * math.log(1 - (first >> 12) / 2**52))
    angle = ((second >> 12) / 2**52 - 0.5 + second % 4) * math.pi / 2
    return radius * (math.sin(angle) if position % 2 else math.cos(angle))


def test_random_data_is_what_the_manual_defines(clpipe):
    clpipe.run("""
        buffers:
          real: {type: float2, shape: 500, init: {random: [0, 1], seed: 1 << 40}}
          small: {type: uint, shape: 500, init: {random: [5, 5 + (3 << 30)]}}
          large: {type: ulong, shape: 500, init: {random: [0, 3 << 62], seed: 2}}
          bell: {type: double, shape: 500, init: {normal: [0, 1], seed: 3}}
        steps:
          - {save: real, to: real.npy}
          - {save: small, to: small.npy}
          - {save: large, to: large.npy}
          - {save: bell, to: bell.npy}
        """).clean()
    saved = {name: np.load(clpipe.folder / f"{name}.npy") for name in ("real", "small", "large", "bell")}
    fractions = [[number(1 << 40, lane, i, 32) / 2**32 for lane in (0, 1)] for i in range(500)]
    np.testing.assert_array_equal(saved["real"], np.array(fractions, "f4"))
    assert saved["small"].tolist() == [5 + integer(0, i, 3 << 30) for i in range(500)]
    assert saved["large"].tolist() == [integer(2, i, 3 << 62) for i in range(500)]
    np.testing.assert_allclose(saved["bell"], [normal(3, i) for i in range(500)], rtol=0, atol=1e-14)
