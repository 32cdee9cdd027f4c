"""PGM, PPM and JPEG files."""

import io

import numpy as np
import pytest
from PIL import Image

OFFLINE = ("--profile", "apple-m1")
NOISE = np.random.default_rng(1).integers(0, 256, (40, 24, 3), dtype="u1")


def loaded(clpipe, name, data, section="buffers", keys=""):
    (clpipe.folder / name).write_bytes(data)
    clpipe.run(f"{section}: {{a: {{{keys}init: {{file: {name}}}}}}}\nsteps: [{{save: a, to: a.npy}}]").clean()
    return np.load(clpipe.folder / "a.npy")


def jpeg(pixels, mode=None, **options):
    data = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(data, "JPEG", **options)
    return data.getvalue()


@pytest.mark.parametrize("white", [1, 31, 255, 1000, 65535])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_netpbm(clpipe, magic, white):
    is_grey = magic in ("P2", "P5")
    samples = np.random.default_rng(white).integers(0, white + 1, (2, 5, 1 if is_grey else 3))
    body = (" ".join(map(str, samples.ravel())).encode() if magic < "P5"
            else samples.astype(">u2" if white > 255 else "u1").tobytes())
    data = f"{magic}\n# a comment\n5# another\n2\n{white}\n".encode() + body
    rgba = np.dstack([np.broadcast_to(samples, (2, 5, 3)), np.full((2, 5), white)])
    got = loaded(clpipe, "a.pgm" if is_grey else "a.ppm", data)
    assert got.itemsize == (2 if white > 255 else 1)
    assert np.array_equal(got, samples[..., 0] if is_grey else rgba)
    assert np.allclose(loaded(clpipe, "a.ppm", data, "images", "order: rgba, type: float, "), rgba / white)


@pytest.mark.parametrize("data", [
    b"\xef\xbb\xbfP2\r\n2 1\r\n255\r\n10 7\r\n", b"P5\r\n2 1\r\n255\r\n\n\x07", b"P5 2 1 255\r\n\x07",
    b"P5 2 1 255\n\n\x07\n"])
def test_line_endings_move_no_pixel(clpipe, data):
    assert loaded(clpipe, "a.pgm", data).tolist() == [[10, 7]]


@pytest.mark.parametrize("mode, options", [("L", {}), ("RGB", {}), ("RGB", {"progressive": True})])
def test_jpeg(clpipe, mode, options):
    data = jpeg(NOISE, mode, **options)
    wanted = Image.open(io.BytesIO(data)).convert("L" if mode == "L" else "RGBA")
    assert np.array_equal(loaded(clpipe, "a.JPEG", data + b"trailer", "images"), np.asarray(wanted))


@pytest.mark.parametrize("name, data, phrases", [
    ("a.pgm", b"P2 2 2 255 1 2 3", ["cut short", "3 samples", "take 4"]),
    ("a.pgm", b"P2 1 1 255 1 2", ["too long", "2 samples", "take 1"]),
    ("a.ppm", b"P6 2 1 65535\n12345678901", ["cut short", "11 bytes", "take 12"]),
    ("a.pgm", b"P5 2 1 255\n123", ["too long"]),
    ("a.pgm", b"P5 1000000000 1000000000 255", ["cut short", "0 bytes"]),
    ("a.pgm", b"P2 2 1 9\n1\n10\n", ["from 0 to 9", "a.pgm:3:1"]),
    ("a.pgm", b"P5 2 1 9\n\x01\x0a", ["sample 10 at pixel [0, 1]"]),
    ("a.pgm", b"P5 2 ", ["before its height"]),
    ("a.pgm", b"P5 2 1 0\n\0\0", ["greatest value"]),
    ("a.pgm", b"", ["is empty"]),
    ("a.png", jpeg(NOISE), ["`format: jpg`"]),
    ("a.jpg", jpeg(NOISE)[:-150], ["cut short", "of its 40 rows"]),
    ("a.jpg", jpeg(NOISE, progressive=True)[:-150], ["cut short"]),
    ("a.jpg", jpeg(NOISE)[:100], ["cut short", "100 bytes"]),
    ("a.jpg", jpeg(NOISE, "CMYK"), ["CMYK"]),
], ids=lambda value: "" if isinstance(value, bytes) else None)
def test_a_damaged_file_is_found_with_no_device(clpipe, name, data, phrases):
    (clpipe.folder / name).write_bytes(data)
    assert len(clpipe.validate(f"buffers: {{a: {{init: {{file: {name}}}}}}}", *OFFLINE).check(2, *phrases).codes) == 1


def test_a_jpeg_file_with_a_part_missing_fails_the_run(clpipe):
    (clpipe.folder / "a.jpg").write_bytes(jpeg(NOISE)[:-150] + b"\xff\xd9")
    clpipe.run("images: {a: {init: {file: a.jpg}}}").check(2, "damaged-file", "of its 40 rows")


def test_a_jpeg_name_takes_only_raw_bytes(clpipe):
    text = """
        buffers: {a: {type: uchar, init: [[1, 2]]}}
        steps: [{save: a, to: a.jpg, format: raw}, {expect: a, equals: {file: a.jpg, format: raw}}]
    """
    clpipe.run(text).clean()
    assert (clpipe.folder / "a.jpg").read_bytes() == b"\1\2"
    clpipe.validate(text.replace(", format: raw", ""), *OFFLINE).check(2, "cannot-save", "does not write")


def test_raw_bytes_under_a_pgm_name_keep_their_meaning(clpipe):
    clpipe.write("p.yaml", """
        buffers:
          head: {type: uchar, init: [80, 53, 32, 50, 32, 49, 32, 57, 10]}
          a: {type: uchar, init: [[1, 2]]}
          whole: {type: uchar, shape: 11}
        steps:
          - {save: head, to: a.pgm}
          - {save: a, to: a.pgm, append: true}
          - {expect: a, equals: {file: a.pgm, offset: 9}}
          - {expect: a, equals: {file: a.pgm}}
          - {fill: whole, with: {file: a.pgm}}
          - {expect: "whole[0:9]", equals: head}
          - {expect: a, golden: bare.ppm}
    """)
    clpipe("test", "p.yaml", "--update-golden").check(0)
    assert (clpipe.folder / "bare.ppm").read_bytes() == b"\1\2"
    clpipe("test", "p.yaml").clean()


def test_a_golden_that_is_a_picture_stays_one(clpipe):
    clpipe.write("g.pgm", "P2 2 1 255 1 3")
    clpipe.write("p.yaml", "buffers: {a: {type: uchar, init: [[1, 2]]}}\nsteps: [{expect: a, golden: g.pgm}]")
    clpipe("test", "p.yaml").check(1, "mismatch", "g.actual.pgm")
    clpipe("test", "p.yaml", "--update-golden").check(0)
    assert (clpipe.folder / "g.pgm").read_bytes() == b"P5\n2 1\n255\n\1\2"


@pytest.mark.parametrize("declared, name, wanted", [
    ("type: ushort, init: [[1, 1000]]", "pgm", b"P5\n2 1\n65535\n\0\1\3\xe8"),
    ("type: float, init: [[0], [254.6]]", "pgm", b"P5\n1 2\n255\n\0\xff"),
    ("type: uchar4, init: [[[1, 2, 3, 4], [5, 6, 7, 8]]]", "ppm", b"P6\n2 1\n255\n\1\2\3\5\6\7"),
    ("type: uchar3, init: [[[1, 2, 3]]]", "ppm", b"P6\n1 1\n255\n\1\2\3"),
], ids=["deep", "float", "alpha", "padded"])
def test_saving_with_a_format(clpipe, declared, name, wanted):
    text = f"buffers: {{a: {{{declared}}}}}\nsteps: [{{save: a, to: out, format: @}}]"
    clpipe.run(text.replace("@", name)).clean()
    assert (clpipe.folder / "out").read_bytes() == wanted
    other = {"pgm": "ppm", "ppm": "pgm"}[name]
    clpipe.validate(text.replace("@", other), *OFFLINE).check(2, "cannot-save", f"format: {name}")


@pytest.mark.parametrize("kind, keys, phrase", [
    ("uchar", "", "with no header"),
    ("ushort", 'header: "P5 2 1 65535\\n"', "high byte"),
    ("int", 'header: "P2 2 1 255\\n"', "not what its header announces"),
    ("uchar", 'header: "P5 2 2 255\\n"', "not what its header announces"),
    ("uchar", 'header: "P5 2 1 255\\n"', None),
    ("uchar", "format: raw", None),
])
def test_raw_bytes_that_make_no_picture(clpipe, kind, keys, phrase):
    text = f"buffers: {{a: {{type: {kind}, init: [[1, 2]]}}}}\nsteps: [{{save: a, to: a.pgm, {keys}}}]"
    result = clpipe.validate(text, *OFFLINE).check(0, phrase or "valid")
    assert result.codes == (["not-a-picture"] if phrase else [])


def test_a_picture_that_happens_to_have_the_size_of_its_target(clpipe):
    (clpipe.folder / "a.pgm").write_bytes(b"P5 2 2  255\n\0\xff\xff\0")
    clpipe.run("""
        buffers: {a: {type: float, shape: [2, 2], init: {file: a.pgm}}}
        steps: [{expect: a, equals: [[0, 255], [255, 0]]}]
    """).clean()
    (clpipe.folder / "a.pgm").write_bytes(b"P5 4 4 255\n\0\1\2\3\4")
    clpipe.validate("buffers: {a: {type: uchar, shape: [4, 4], init: {file: a.pgm}}}", *OFFLINE).check(2, "cut short")
