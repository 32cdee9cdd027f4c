"""Real daemons of PoCL-Remote, on loopback in a network namespace of their own."""

import json
import signal
import subprocess
import sys
import time
import xml.etree.ElementTree as ElementTree

import pytest
from conftest import BINARY, ROOT, Result

sys.path.insert(0, str(ROOT / "bench"))
import daemons  # noqa: E402

pytestmark = pytest.mark.skipif(daemons.missing() is not None, reason=str(daemons.missing()))

# It says when the kernel has been built, and then keeps the devices busy for as long as `passes` says.
SPIN = """
params: {passes: 1000000, turns: 20000}
devices: {left: 0, right: 1}
kernels:
  - code: |
      kernel void spin(global uint* a, uint turns) {
          uint x = a[get_global_id(0)];
          for (uint i = 0; i < turns; ++i) x = x * x + 1;
          a[get_global_id(0)] = x;
      }
buffers: {a: {type: uint, shape: 64, init: 1}}
steps:
  - {run: spin, args: [a, 1], global: 64, local: 8, device: [left, right]}
  - {save: a, to: started.npy}
  - {fill: a, with: {file: started.npy}}
  - for: t in range(passes)
    do: {id: busy, run: spin, args: [a, turns], global: 64, local: 8, device: [left, right]}
"""


@pytest.fixture
def remote():
    with daemons.start(2) as started:
        yield started


def run(clpipe, remote, *arguments, after="", then=lambda: None):
    """Calls `then` once a file matches `after`. Standard input is /dev/null, as in a CI job."""
    with subprocess.Popen([*remote.client, BINARY, *map(str, arguments)], cwd=clpipe.folder, env=clpipe.env, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            while after and process.poll() is None and not any(clpipe.folder.glob(after)):
                time.sleep(0.02)
            then()
            stdout, stderr = process.communicate(timeout=200)
        finally:
            process.kill()
    return Result(process.returncode, stdout, stderr)


def test_the_heat_plate_is_split_between_two_daemons(clpipe, remote):
    heat = ROOT / "pipelines/heat-split.yaml"
    report = run(clpipe, remote, "run", heat, "--device", "lower=1", "--json").clean().json
    assert "pocl-remote" in report["named_devices"]["lower"]["version"]
    assert report["moved_bytes"] == 199 * 2 * 128 * 4


@pytest.mark.parametrize("choice", ["right=1", "1"])
def test_a_daemon_that_dies_is_no_pass(clpipe, remote, choice):
    """The pipeline has no check, and the events claim success."""
    clpipe.write("p.yaml", SPIN)
    kill = lambda: (time.sleep(0.3), remote.processes[1].kill())  # noqa: E731
    result = run(clpipe, remote, "run", "p.yaml", "--device", choice, "--set", "passes=2", "--set", "turns=4000000000",
                 after="started.npy", then=kill)
    result.check(3, "error[device-lost]", "was lost", "step 'busy'", "127.0.0.1:47010")
    assert ("'right'" if choice == "right=1" else "'left'") in result.stderr and "done:" not in result.output


def test_a_daemon_that_stalls_ends_the_run(clpipe, remote):
    clpipe.write("p.yaml", SPIN)
    stop = lambda: (time.sleep(0.3), remote.processes[1].send_signal(signal.SIGSTOP))  # noqa: E731
    run(clpipe, remote, "run", "p.yaml", after="started.npy", then=stop).check(
        3, "error[device-lost]: the device 'right'", "step 'busy'")


def test_a_spread_suite_finishes_on_the_other_daemon(clpipe, remote):
    """One case crashes its worker afterwards, so a new process has to start while a daemon is down."""
    clpipe.write("a.yaml", SPIN + "cases: [{matrix: {passes: 'range(300, 306)'}}]\n")
    clpipe.write("b.yaml", """
        host: [{code: "#include <stdlib.h>\\nvoid end(void) { abort(); }"}]
        steps: [{run: end}]
        cases: [{name: crashes, xfail: on purpose}]
    """)
    clpipe.write("c.yaml", SPIN + "cases: [{params: {passes: 1}}]\n")
    result = run(clpipe, remote, "test", ".", "--device", 0, "--device", 1, "--spread", "--json", "--junit", "r.xml",
                 after="clpipe-out/**/*301*/started.npy", then=remote.processes[1].kill).check(3)
    cases = json.loads(result.stdout)["cases"]
    assert [case["outcome"] for case in cases] == ["passed"] * 6 + ["expected-failure", "passed", "failed"]
    assert (cases[-1]["device"], cases[-1]["diagnostics"][-1]["code"]) == ("1", "device-lost")
    assert ElementTree.parse(clpipe.folder / "r.xml").getroot().get("errors") == "1"


def test_no_device_is_listed_while_a_daemon_is_down(clpipe, remote):
    remote.processes[1].kill()
    remote.processes[1].wait()
    run(clpipe, remote, "run", ROOT / "pipelines/saxpy.yaml").check(4, "if one of its daemons cannot be reached")
