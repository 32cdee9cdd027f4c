"""Images and PNG files, against Pillow and NumPy."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

HEIGHT, WIDTH = 9, 11
CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}
# For each pass of an interlaced file: its first row and column, and its steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
STORED = {"snorm_int8": "i1", "snorm_int16": "i2", "unorm_int8": "u1", "unorm_int16": "u2",
          "signed_int8": "i1", "signed_int16": "i2", "signed_int32": "i4", "unsigned_int8": "u1",
          "unsigned_int16": "u2", "unsigned_int32": "u4", "half_float": "f2", "float": "f4"}
PACKED = {"unorm_short_565": "u2", "unorm_short_555": "u2", "unorm_int_101010": "u4"}


def noise(shape, limit=256, dtype="u1"):
    return np.random.default_rng(1).integers(0, limit, shape).astype(dtype)


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(samples, colour, depth, interlaced, extra=b""):
    """Pillow writes neither interlaced files nor 16-bit colour."""
    def packed(row):
        bits = np.unpackbits(row.astype(">u2").reshape(-1, 1).view("u1"), axis=1)
        return b"\0" + np.packbits(bits[:, 16 - depth:]).tobytes()
    passes = [samples[y::down, x::across] for y, x, down, across in (ADAM7 if interlaced else [(0, 0, 1, 1)])]
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, depth, colour, 0, 0, interlaced)
    rows = zlib.compress(b"".join(packed(row) for part in passes for row in part))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + extra + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def load_all(clpipe, section, declarations):
    """What each declaration holds."""
    text = "".join(f"  r{i}: {{{each}}}\n" for i, each in enumerate(declarations))
    steps = "".join(f"  - {{save: r{i}, to: r{i}.npy}}\n" for i in range(len(declarations)))
    clpipe.run(f"{section}:\n{text}steps:\n{steps}").clean()
    return [np.load(clpipe.folder / f"r{i}.npy") for i in range(len(declarations))]


def test_every_colour_type_and_depth_loads_as_stored(clpipe):
    expected = []
    gamma = chunk(b"gAMA", struct.pack(">I", 100000))
    for colour, depth in [(0, 1), (0, 2), (0, 4)] + [(c, d) for c in CHANNELS for d in (8, 16)]:
        for interlaced in (0, 1):
            samples = noise((HEIGHT, WIDTH, CHANNELS[colour]), 2**depth, "u2" if depth == 16 else "u1")
            (clpipe.folder / f"{len(expected)}.png").write_bytes(png(samples, colour, depth, interlaced, gamma))
            if colour == 2:
                samples = np.pad(samples, [(0, 0), (0, 0), (0, 1)], constant_values=2**depth - 1)
            expected.append(np.squeeze(samples * max(255 // (2**depth - 1), 1)))
    loaded = load_all(clpipe, "buffers", [f"init: {{file: {i}.png}}" for i in range(len(expected))])
    for got, wanted in zip(loaded, expected):
        assert got.dtype == wanted.dtype
        np.testing.assert_array_equal(got, wanted)


def test_what_pillow_saves_loads_as_pillow_converts_it(clpipe):
    photo = Image.fromarray(noise((HEIGHT, WIDTH, 4), 3) * 127)
    kinds = [("1", {}), ("L", {}), ("L", {"transparency": 127}), ("LA", {}), ("RGB", {}), ("RGBA", {}),
             ("RGB", {"transparency": (0, 0, 127)}), ("P", {}), ("P", {"transparency": 1})]
    for i, (mode, options) in enumerate(kinds):
        photo.convert(mode).save(clpipe.folder / f"{i}.png", **options)
    loaded = load_all(clpipe, "images", [f"order: rgba, init: {{file: {i}.png}}" for i in range(len(kinds))])
    for i, got in enumerate(loaded):
        np.testing.assert_array_equal(got, Image.open(clpipe.folder / f"{i}.png").convert("RGBA"))


def test_a_photo_converts_to_its_target(clpipe):
    rgb = noise((HEIGHT, WIDTH, 3))
    rgba = np.dstack([rgb, np.full((HEIGHT, WIDTH), 255, "u1")])
    Image.fromarray(rgb).save(clpipe.folder / "a.png")
    images = {"": rgba, "order: bgra": rgba[..., [2, 1, 0, 3]], "type: unorm_int16": rgba.astype("u2") * 257,
              "type: unsigned_int16": rgba, "type: float": (rgba / 255).astype("f4")}
    buffers = {"type: uchar4": rgba, "type: int3": rgb, "type: float, shape: [9, 11, 3]": rgb,
               "type: uchar, shape: 9 * 11 * 4": rgba.ravel(), "type: uchar4, shape: 99": rgba.reshape(99, 4)}
    for section, cases in (("images", images), ("buffers", buffers)):
        loaded = load_all(clpipe, section, ["init: {file: a.png}, " + each for each in cases])
        for got, wanted in zip(loaded, cases.values()):
            np.testing.assert_array_equal(got, wanted)


def test_pillow_opens_what_is_saved(clpipe):
    clpipe.run("""
        images:
          swapped: {order: bgra, type: unorm_int8, size: [3, 2], init: {repeat: [1, 2, 3, 4]}}
          bright: {order: r, type: float, size: [3, 1], init: [-1, 0.2, 7]}
        buffers:
          deep: {type: ushort, shape: [1, 2], init: [1, 60000]}
          colour: {type: float3, shape: [1, 1], init: [0, 0.2, 1]}
        steps:
          - {save: swapped, to: swapped.png}
          - {save: "swapped[0:1, 1:3]", to: part.png}
          - {save: bright, to: bright.png}
          - {save: deep, to: deep.png}
          - {save: colour, to: colour.png, scale: 255}
        """).clean()
    expected = {"swapped": [[[3, 2, 1, 4]] * 3] * 2, "part": [[[3, 2, 1, 4]] * 2], "bright": [[0, 51, 255]],
                "deep": [[1, 60000]], "colour": [[[0, 51, 255]]]}
    assert {name: np.array(Image.open(clpipe.folder / f"{name}.png")).tolist() for name in expected} == expected


@pytest.mark.parametrize("declaration, phrases", [
    ("images: {a: {order: rgba, type: unorm_int8, size: [9, 11], init: {file: a.png}}}",
     ["uchar[9, 11, 4]", "uchar[11, 9, 4]"]),
    ("images: {a: {order: r, init: {file: a.png}}}", ["1 channel", "lose its colour"]),
    ("buffers: {a: {type: uchar, shape: [9, 11], init: {file: a.png}}}", ["uchar[9, 11, 3]", "lose its colour"]),
    ("buffers: {a: {type: uchar4, shape: [9, 10], init: {file: a.png}}}", ["[9, 11, 4]", "uchar4[9, 10]"]),
])
def test_a_photo_that_does_not_fit_is_explained(clpipe, declaration, phrases):
    Image.fromarray(noise((HEIGHT, WIDTH, 3))).save(clpipe.folder / "a.png")
    assert clpipe.validate(declaration + "\nsteps: [{print: a}]").check(2, *phrases).codes == ["wrong-shape"]


def test_a_damaged_picture_is_refused(clpipe):
    whole = png(noise((HEIGHT, WIDTH, 1)), 0, 8, 0)
    pipeline = "images: {a: {init: {file: a.png}}}\nsteps: [{print: a}]"
    (clpipe.folder / "a.png").write_bytes(whole[:-30])
    assert clpipe.validate(pipeline).check(2, "cut short").codes == ["damaged-file"]
    (clpipe.folder / "a.png").write_bytes(whole[:60] + b"?" + whole[61:])
    assert clpipe.run(pipeline).check(2, "damaged PNG").codes == ["damaged-file"]


def test_a_picture_cannot_be_appended_to(clpipe):
    pipeline = "buffers: {a: {type: uchar, shape: [2, 2], init: 0}}\nsteps: [{save: a, to: a.png, append: %s}]"
    assert clpipe.validate(pipeline % "true").check(2, "one picture").codes == ["cannot-save"]
    clpipe.validate(pipeline % "false").clean()


@pytest.mark.parametrize("kind, size", [
    ("1d", [5]), ("2d", [5, 3]), ("3d", [5, 3, 2]), ("1d_array", [5, 3]), ("2d_array", [5, 3, 2])])
def test_every_format_of_the_device_keeps_its_data(clpipe, kind, size):
    formats = clpipe("devices", "--export", "--device", "cpu").json["devices"][0]["image_formats"]
    declarations, expected = [], []
    for order, channel_type in map(str.split, formats[kind]["read_only"]):
        channels = len(order.lstrip("s")) if set(order) <= set("srgbax") and channel_type not in PACKED else 1
        expected.append(noise(size[::-1] + [channels] * (channels > 1), 128, (STORED | PACKED)[channel_type]))
        np.save(clpipe.folder / f"{len(expected)}.npy", expected[-1])
        declarations.append(f"kind: {kind}, order: {order}, type: {channel_type}, size: {size}, "
                            f"access: read_only, init: {{file: {len(expected)}.npy}}")
    assert len(declarations) >= 11
    for got, wanted in zip(load_all(clpipe, "images", declarations), expected):
        assert got.dtype == wanted.dtype
        np.testing.assert_array_equal(got, wanted)


def test_an_image_takes_its_size_and_format_from_an_array(clpipe):
    cases = [(noise((3, 5), dtype="f8"), ""), (noise((3, 5, 4)), ""), (noise((2, 3, 5), dtype="i4"), ""),
             (noise(5, dtype="f4"), ""), (noise((5, 4)), "order: rgba"), (noise((3, 5)), "kind: 1d_array")]
    for i, (array, _) in enumerate(cases):
        np.save(clpipe.folder / f"{i}.npy", array)
    loaded = load_all(clpipe, "images", [f"init: {{file: {i}.npy}}, {more}" for i, (_, more) in enumerate(cases)])
    for got, (wanted, _) in zip(loaded, cases):
        np.testing.assert_array_equal(got, wanted)
