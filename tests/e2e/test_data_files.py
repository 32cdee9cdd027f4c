"""Files whose meaning is in doubt, the `format` key, and outputs that are not plain files."""

import io
import os
import subprocess

import numpy as np
import pytest

NUMBERS = b"323.5\n324.5\n325.5\n326.5\n"
ROWS = "structs: {P: {x: float, mass: int}}\nbuffers: {p: {type: P, init: {file: in.csv}}}\n"


def loading(element, more=""):
    return f"buffers: {{a: {{type: {element}, init: {{file: data{more}}}}}}}\n"


def npy_bytes(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("contents, element", [
    (NUMBERS, "float"), (NUMBERS, "int2"), (b"1.5\n", "float"), ("time,°C\r\n1,20.5\r\n2,21\r\n".encode(), "float"),
    ("t °C\n".encode("latin-1") + NUMBERS[1:], "float"), (NUMBERS[1:].decode().encode("utf-16"), "float"),
    (npy_bytes(np.ones(4, "f4")), "float")])
def test_what_does_not_look_raw_is_doubted(clpipe, contents, element):
    (clpipe.folder / "data").write_bytes(contents)
    for command in (clpipe.validate, clpipe.run):
        assert command(loading(element)).check(0, "format: raw").codes == ["not-raw-bytes"]
    clpipe.run(loading(element) + "allow: not-raw-bytes").clean()
    clpipe.run(loading(element, ", format: raw")).clean()


@pytest.mark.parametrize("contents, element", [
    (NUMBERS, "uchar"), (NUMBERS, "char4"), (b"The quick brown fox jumps 1 dog.", "uint"), (b"BBBB" * 8, "float"),
    (np.arange(48, 58, dtype="i4").tobytes(), "int"), (np.linspace(1, 9, 9, dtype="f4").tobytes(), "float")])
def test_raw_data_is_not_doubted(clpipe, contents, element):
    (clpipe.folder / "data").write_bytes(contents)
    clpipe.run(loading(element)).clean()


def test_the_file_of_a_field_is_doubted_too(clpipe):
    (clpipe.folder / "data").write_bytes(NUMBERS)
    pipeline = "buffers: {a: {type: float2, shape: 6, init: {fields: {x: {file: data}}}}}"
    assert clpipe.validate(pipeline).codes == ["not-raw-bytes"]


@pytest.mark.parametrize("table, line", [
    ("name,x,mass\na,1.5,10\nb,3,7\nTotal,4.5,17\n", 4),
    ("x;mass;name\n1,5;10;a\n3;7;b\n\n4,5;17;SUM:\n", 5),
    ("x,name,mass\n1.5,a,10\n3,b,7\n2.3,Average,9\n", 4),
    ("name,x,mass\na,1,1\nb,2,5\nNorth subtotal,3,6\nc,1,1\n", 4),
    ("name,x,mass\nGrand total,4.5,17\na,1.5,10\nb,3,7\n", 2),
    ("name,x,mass\na,1.5,10\nb,3,7\nMax,3,10\nMean,2.25,8\n", 5),
    ("name,x,mass\na,1.5,10\nb,3,7\n,4.5,17\n", 4),
    ("name,x,mass\na,1.5,10\nb,3,7\nTotal,9,99\n", 4),
    ("name,x,mass\na,1.5,10\nTotal,1.5,10\n", 3),
    ("1.5 10\n3 7\n4.5 17 # total\n", 3)])
def test_a_total_row_is_doubted(clpipe, table, line):
    clpipe.write("in.csv", table)
    for command in (clpipe.validate, clpipe.run):
        assert command(ROWS).check(0, f"line {line} of").codes == ["total-row"]


@pytest.mark.parametrize("table", [
    "x,mass\n1,2\n2,3\n3,5\n",
    "name,x,mass,total\na,1,2,2\nb,2,3,6\nc,3,5,15\n",
    "name,x,mass\nShell,3.8,90\nBP,2.4,70\nTotal,2.6,100\n",
    "op,x,mass\nadd,0.5,1024\nsum,0.75,1024\nscan,0.25,1024\nmean,2,1024\n",
    "name,x,mass\na,1,2\nb,2,3\nSummer,3,5\n",
    "name,x,mass\na,1,2\nb,2,3\n,3,6\n",
    "name,x,mass\na,1,2\nb,2,3\n# Total,3,5\n"])
def test_ordinary_rows_are_not_doubted(clpipe, table):
    clpipe.write("in.csv", table)
    clpipe.run(ROWS).clean()


def test_a_total_row_that_is_not_read_is_not_doubted(clpipe):
    clpipe.write("in.csv", "name,x,mass\na,1.5,10\nb,3,7\nTotal,4.5,17\n")
    window = ROWS.replace("init: {file: in.csv", "shape: 2, init: {file: in.csv, offset: @")
    clpipe.run(window.replace("@", "0")).clean()
    assert clpipe.validate(window.replace("@", "1")).codes == ["total-row"]


@pytest.mark.parametrize("name, kind, start", [
    ("a.dat", "tsv", b"1\t2\n"), ("a.csv", "txt", b"1 2\n"), ("a.tsv", "csv", b"1,2\n"), ("a.npy", "table", b"1,2\n"),
    ("a.tsv", "table", b"1\t2\n"), ("a.csv", "npy", b"\x93NUMPY"), ("a.jpg", "png", b"\x89PNG"),
    ("a.txt", "raw", b"\1\2\3\4")])
def test_format_overrides_the_extension(clpipe, name, kind, start):
    clpipe.run(f"""
        buffers: {{a: {{type: uchar, shape: [2, 2], init: i -> i + 1}}}}
        steps: [{{save: a, to: {name}, format: {kind}}}, {{expect: a, equals: {{file: {name}, format: {kind}}}}}]
        """).clean()
    assert (clpipe.folder / name).read_bytes().startswith(start)


def test_format_decides_what_a_lone_comma_is(clpipe):
    clpipe.write("data", "1,5\n2,25\n")
    clpipe.run(loading("float", ", format: tsv") + "steps: {expect: a, equals: [1.5, 2.25]}").clean()
    clpipe.run(loading("float", ", format: csv") + "steps: {expect: a, equals: [1, 5, 2, 25]}").clean()


def test_appends_reach_a_fifo_as_one_file(clpipe):
    os.mkfifo(clpipe.folder / "a.npy")
    with subprocess.Popen(["timeout", "300", "cat", "a.npy"], cwd=clpipe.folder, stdout=subprocess.PIPE) as reader:
        clpipe.run("""
            buffers: {a: {type: int, shape: 2, init: 6}}
            steps: {for: "t in [1, 2, 3]", do: {save: a, to: a.npy, append: true, scale: 1 / t}}
            """).clean()
        assert np.load(io.BytesIO(reader.stdout.read())).tolist() == [6, 6, 3, 3, 2, 2]
    assert (clpipe.folder / "a.npy").is_fifo()


def test_a_report_continues_a_redirected_output(clpipe):
    clpipe.write("p.yaml", "steps: {assert: true}")
    (clpipe.folder / "report.xml").symlink_to("/proc/self/fd/1")
    with clpipe.write("log", "earlier\n").open("a") as log:
        subprocess.run([clpipe.binary, "test", "p.yaml", "--junit", "report.xml"], cwd=clpipe.folder, env=clpipe.env,
                       stdout=log, timeout=300, check=True)
    text = (clpipe.folder / "log").read_text()
    assert text.startswith("earlier\n") and "1 passed" in text and "</testsuites>" in text


@pytest.mark.parametrize("words, status", [(["no", "Off", "FALSE", "n", "0", '""', "' '", "", "null", "~", "None"], 1),
                                           (["yes", "ON", "true", "no driver has it"], 0)])
def test_xfail_is_off_however_no_is_spelt(clpipe, words, status):
    cases = "".join(f"  - name: c{number}\n    xfail: {word}\n" for number, word in enumerate(words))
    clpipe.write("p.yaml", "steps: {assert: false}\ncases:\n" + cases)
    assert clpipe("test", "p.yaml", "--json").check(status).json["summary"]["failed"] == status * len(words)


def test_formulas_over_small_parts_of_large_resources(clpipe):
    clpipe.run("""
        buffers: {a: {type: int, shape: [256, 256], init: i -> i % 1001}}
        images: {m: {order: rgba, type: signed_int32, size: [128, 128], init: i -> i}}
        steps:
          - for: t in range(1, 4)
            do:
              - {fill: "a[:, t]", with: "r -> a[r * 256 + t - 1] + if(r > 0, a[r - 1, t + 9], 0)"}
              - {fill: "a[t, 8:10]", with: "i -> m[t * 700 + i] + m[i, t, 2]"}
              - {expect: "a[t, 0:4]", equals: "i -> a[t * 256 + i]"}
          - {save: a, to: a.npy}
        """).clean()
    grid, image = np.arange(65536).reshape(256, 256) % 1001, np.arange(65536).reshape(128, 128, 4)
    for t in range(1, 4):
        grid[:, t] = grid[:, t - 1] + np.r_[0, grid[:-1, t + 9]]
        grid[t, 8:10] = image.ravel()[t * 700:t * 700 + 2] + image[0:2, t, 2]
    np.testing.assert_array_equal(np.load(clpipe.folder / "a.npy"), grid)
