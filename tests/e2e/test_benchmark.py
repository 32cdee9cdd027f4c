"""The benchmark in bench/ still runs, and all its programs get right results."""

import json
import subprocess
import sys

import pytest

from conftest import BINARY, ROOT


@pytest.mark.skipif(not (BINARY.parent / "bench" / "bench_plain").exists(), reason="needs -DCLPIPE_BENCH=ON")
def test_every_row_at_a_tiny_scale(clpipe):
    pytest.importorskip("PIL")
    options = ["--build", BINARY.parent, "--scale", "0.001", "--repeats", "1", "--scratch", ".", "--json", "r.json"]
    done = subprocess.run([sys.executable, "-B", ROOT / "bench" / "run.py", *options], cwd=clpipe.folder,
                          env=clpipe.env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    rows = json.loads((clpipe.folder / "r.json").read_text())["rows"]
    assert len(rows) == 15 == done.stdout.count("\n| ") - 1
    assert {"clpipe", "plain", "expert"} <= set(rows["stream"]["programs"])
    assert all(program["median"] > 0 for row in rows.values() for program in row["programs"].values())
