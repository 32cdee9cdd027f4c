"""The benchmark in bench/ still runs, and all its programs get right results."""

import json
import subprocess
import sys

import pytest

from conftest import BINARY, ROOT

needs_baselines = pytest.mark.skipif(not (BINARY.parent / "bench" / "bench_plain").exists(),
                                     reason="needs -DCLPIPE_BENCH=ON")


def run_table(clpipe, table):
    """Runs one table at a tiny scale, and gives its rows of JSON."""
    options = ["--build", BINARY.parent, "--clpipe", BINARY, "--rows", table, "--scale", "0.001", "--repeats", "1",
               "--scratch", ".", "--json", "r.json"]
    done = subprocess.run([sys.executable, "-B", ROOT / "bench" / "run.py", *options], cwd=clpipe.folder,
                          env=clpipe.env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    rows = json.loads((clpipe.folder / "r.json").read_text())["rows"]
    lines = [line for line in done.stdout.splitlines() if line.startswith("| ")][1:]
    assert [line.split(" | ")[1] for line in lines] == [row["timed"] for row in rows.values()]
    assert all(program["median"] > 0 for row in rows.values() for program in row["programs"].values())
    return rows


@needs_baselines
def test_the_rows_beside_other_programs(clpipe):
    pytest.importorskip("PIL")
    rows = run_table(clpipe, "speed")
    assert len(rows) == 15
    assert {"clpipe", "plain", "expert"} <= set(rows["stream"]["programs"])
    assert [name for name, row in rows.items() if row["timed"] == "execution only"] == ["chains"]


def test_the_rows_of_array_work(clpipe):
    rows = run_table(clpipe, "arrays")
    assert len(rows) == 8
    assert all(set(row["programs"]) == {"clpipe", "NumPy"} for row in rows.values())


@pytest.mark.skipif(not (BINARY.parent / "python" / "clpipe").exists(), reason="needs -DCLPIPE_PYTHON=ON")
def test_the_rows_of_the_python_package(clpipe):
    assert list(run_table(clpipe, "python")) == ["few-runs", "many-runs", "gigabyte"]


@needs_baselines
def test_the_rows_of_a_capture(clpipe):
    assert list(run_table(clpipe, "capture")) == ["captured-launches", "captured-swap"]


def test_the_split_stencil(clpipe):
    """bench/devices.py runs it on daemons, which take too long to start for that to be tested."""
    stencil = ROOT / "bench/pipelines/split.yaml"
    clpipe("run", stencil, "--set", "rows=32", "--set", "passes=3", "--device", 0).clean("passed")


def test_the_rows_at_two_sizes(clpipe):
    rows = run_table(clpipe, "growth")
    assert len(rows) == 11
    assert all(set(row["programs"]) == {"a tenth", "clpipe"} for row in rows.values())
