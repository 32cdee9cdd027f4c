"""Fixtures for the tests that run the real binary, which CLPIPE_BINARY names."""

import json
import os
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CLPIPE_BINARY", ROOT / "build" / "clpipe")).resolve()
HOST = BINARY.parent / "tests" / "host_program"

# Each has memory of its own, since clpipe gives each a context of its own.
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}


def faulty(**settings):
    """The environment that puts tests/layer between clpipe and the driver."""
    return {"OPENCL_LAYERS": str(BINARY.parent / "tests" / "fault_layer.so"), **settings}


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def __post_init__(self):
        """Records the codes that the binary has really given, for tests/codes_seen.cmake."""
        with open(os.environ.get("CLPIPE_CODES_SEEN", os.devnull), "a") as record:
            record.write("".join(f"{code}\n" for code in self.codes))

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def codes(self):
        return re.findall(r"(?m)^(?:error|warning)\[([a-z0-9-]+)\]", self.output)

    @property
    def json(self):
        return json.loads(self.stdout)

    def check(self, status, *phrases):
        assert self.status == status, self.output
        for phrase in phrases:
            assert phrase in self.output, self.output
        return self

    def clean(self, *phrases):
        assert self.codes == [], self.output
        return self.check(0, *phrases)


class Clpipe:
    """Runs the binary in a folder of its own."""

    binary = BINARY
    root = ROOT

    def __init__(self, folder):
        self.folder = folder
        self.env = {"CLPIPE_DEVICE": "cpu", **os.environ, "NO_COLOR": "1"}
        self.env.pop("GITHUB_ACTIONS", None)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).removeprefix("\n"), encoding="utf-8")
        return path

    def __call__(self, *arguments, env=None):
        done = subprocess.run(
            [self.binary, *map(str, arguments)], cwd=self.folder, env=self.env | (env or {}),
            capture_output=True, encoding="utf-8", errors="replace", timeout=300, check=False)
        return Result(done.returncode, done.stdout, done.stderr)

    def run(self, pipeline, *options, env=None):
        """Runs the text `pipeline` as p.yaml."""
        self.write("p.yaml", pipeline)
        return self("run", "p.yaml", *options, env=env)

    def validate(self, pipeline, *options, env=None):
        self.write("p.yaml", pipeline)
        return self("validate", "p.yaml", *options, env=env)


@pytest.fixture
def clpipe(tmp_path):
    return Clpipe(tmp_path)
