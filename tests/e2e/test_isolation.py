"""Crashes, hangs, signals and outputs that cannot be written."""

import json
import os
import pty
import resource
import signal
import subprocess
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from conftest import Result

# `mode` picks what the second launch does: 0 nothing, 1 a wild write, 2 an endless loop.
FAULTY = """
    params: {mode: 0, want: 1, n: 0}
    kernels:
      - code: |
          kernel void act(global volatile long* a) {
            if (a[0] == 1) a[a[1]] = 1;
            while (a[0] == 2) {}
            a[2] += 1;
          }
    buffers:
      calm: {type: long, shape: 3, init: [0, 0, n]}
      wild: {type: long, shape: 3, init: [mode, 1 << 44, 0]}
    steps:
      - {id: harmless, run: act, args: [calm], global: 1}
      - expect: calm[2:3]
        equals: n + want
      - {save: calm, to: log.npy, append: true}
      - print: "before ${calm[2]}"
      - {id: risky, run: act, args: [wild], global: 1}
      - assert: wild[2] == 1
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_in(folder):
    def is_inside(process):
        try:
            return os.readlink(process / "cwd") == str(folder)
        except OSError:
            return False
    return [each.name for each in Path("/proc").glob("[0-9]*") if is_inside(each)]


def start(clpipe, *arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": clpipe.env} | streams
    return subprocess.Popen([clpipe.binary, *arguments], cwd=clpipe.folder, text=True, start_new_session=True,
                            **streams)


def test_a_crash_names_its_step_and_loses_nothing_from_before(clpipe):
    result = clpipe.run(FAULTY, "--set", "mode=1", "--set", "want=5")
    result.check(3, "the run crashed with step 'risky' in flight", "p.yaml:18:", "signal 11", "before 1")
    assert result.codes == ["mismatch", "crash"]
    assert os.listdir(clpipe.folder) == ["p.yaml"]
    assert clpipe.run(FAULTY, "--set", "mode=1", "--json").json["diagnostics"][0]["location"]["line"] == 18


def test_a_crash_leaves_no_golden_and_no_trace_of_one(clpipe):
    clpipe.write("p.yaml", FAULTY.replace("equals: n + want", "golden: g.npy"))
    temporary = {"TMPDIR": str(clpipe.folder)}
    for command in ("run", "test"):
        clpipe(command, "p.yaml", "--update-golden", "--set", "mode=1", env=temporary).check(3, "error[crash]")
        assert [each.name for each in clpipe.folder.rglob("*") if each.is_file()] == ["p.yaml"]


def test_a_hang_ends_at_the_timeout_and_leaves_no_process(clpipe):
    clpipe.run(FAULTY).clean()
    clpipe.run(FAULTY + "    timeout: 2\n", "--set", "mode=2").check(
        3, "error[timeout]: the timeout of 2 s passed with step 'risky' in flight")
    assert processes_in(clpipe.folder) == []
    clpipe.run(FAULTY + "    timeout: 0.000001\n", "--timeout", "100").clean()


def test_a_hang_before_the_run_ends_at_the_timeout_too(clpipe):
    os.mkfifo(clpipe.folder / "never.cl")
    clpipe.run("kernels: [never.cl]\nsteps: [{run: k, global: 1}]", "--timeout", "2").check(
        3, "error[timeout]", "p.yaml:1")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_no_half_written_file(clpipe, number):
    clpipe.write("p.yaml", FAULTY)
    clpipe.write("log.npy", "earlier")
    with start(clpipe, "run", "p.yaml", "--set", "mode=2") as process:
        assert process.stdout.readline() == "before 1\n"
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == -number
    assert Result(process.returncode, "", errors).codes == (["interrupted"] if number != signal.SIGKILL else [])
    wait_until(lambda: not processes_in(clpipe.folder))
    assert sorted(os.listdir(clpipe.folder)) == ["log.npy", "p.yaml"]
    assert (clpipe.folder / "log.npy").read_text() == "earlier"


@pytest.mark.parametrize("command", ["run", "test", "bench"])
def test_no_temporary_folder_outlives_a_hangup(clpipe, command):
    clpipe.write("p.yaml", FAULTY.replace("equals: n + want", "golden: g.npy") if command != "bench" else FAULTY)
    temporary = clpipe.folder / "tmp"
    temporary.mkdir()
    options = ["--update-golden"] if command != "bench" else []
    with start(clpipe, command, "p.yaml", "--set", "mode=2", *options,
               env=clpipe.env | {"TMPDIR": str(temporary)}) as process:
        wait_until(lambda: os.listdir(temporary))
        # A terminal that closes sends one, and its shell another.
        os.killpg(process.pid, signal.SIGHUP)
        os.killpg(process.pid, signal.SIGHUP)
        process.communicate(timeout=60)
    assert process.returncode == -signal.SIGHUP
    assert os.listdir(temporary) == []
    assert not (clpipe.folder / "g.npy").exists()


def test_an_interrupted_suite_still_writes_its_reports(clpipe):
    clpipe.write("p.yaml", FAULTY + "    cases: [{matrix: {mode: [0, 2]}}]\n")
    with start(clpipe, "test", "p.yaml", "--json", "--junit", "r.xml") as process:
        assert process.stderr.readline().startswith("device: ")
        os.killpg(process.pid, signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    assert [each["outcome"] for each in report["cases"]] == ["passed", "not-run"]
    assert report["diagnostics"][0]["code"] == "interrupted"
    assert ET.parse(clpipe.folder / "r.xml").getroot().get("tests") == "2"


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_progress_line_and_colour(clpipe, no_color):
    clpipe.write("p.yaml", FAULTY)
    screen, terminal = pty.openpty()
    env = clpipe.env | {"NO_COLOR": no_color, "TERM": "xterm"}
    with start(clpipe, "run", "p.yaml", "--set", "mode=2", "--timeout", "60", stderr=terminal, env=env) as process:
        os.close(terminal)
        shown = b""
        while b" s] risky" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"Ctrl-C" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert (b"\r\x1b[K" + (b"error" if no_color else b"\x1b[1;31merror")) in shown


def test_one_crash_and_one_hang_cost_only_their_cases(clpipe):
    clpipe.write("suite/many.yaml", FAULTY + f"""\
    cases:
      - matrix: {{n: {list(range(200))}}}
      - {{name: crash, params: {{mode: 1}}}}
      - matrix: {{n: {list(range(200, 497))}}}
    """)
    clpipe.write("suite/hang.yaml", FAULTY + """\
    timeout: if(mode == 2, 2, 100)
    cases: [{matrix: {mode: [0, 2]}}]
    """)
    clpipe("test", "suite", "--filter", "mode=0").clean()
    report = clpipe("test", "suite", "--jobs", "2", "--json").check(3).json
    failed = {each["id"]: each["diagnostics"][0]["code"] for each in report["cases"] if each["outcome"] != "passed"}
    assert failed == {"suite/many.yaml::crash": "crash", "suite/hang.yaml::mode=2": "timeout"}
    assert (report["summary"]["passed"], report["summary"]["failed"]) == (498, 2)
    for each in report["cases"]:
        assert each["output"] == f"before {each['parameters']['n'] + 1}\n"
    assert processes_in(clpipe.folder) == []


def test_a_crash_that_a_fresh_worker_does_not_repeat_is_a_warning(clpipe):
    # The second case waits for its kernel's source, which gives the time to end its worker.
    clpipe.write("a.yaml", FAULTY)
    clpipe.write("b.yaml", "kernels: [k.cl]\nsteps: [{assert: true}]")
    os.mkfifo(clpipe.folder / "k.cl")
    with start(clpipe, "test", "a.yaml", "b.yaml") as process:
        with open(clpipe.folder / "k.cl", "w"):
            (clpipe.folder / "k.cl").unlink()
            clpipe.write("k.cl", "kernel void k() {}")
            worker, = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            os.kill(int(worker), signal.SIGKILL)
            output, errors = process.communicate(timeout=60)
    Result(process.returncode, output, errors).check(
        0, "2 passed", "warning[crash-not-repeated]: this case crashed after others had run in its process")


LARGE = """
    buffers:
      a: {type: int, shape: 1 << 22, init: 1}
    steps:
      - {save: a, to: a.npy}
"""


def test_a_full_disk_leaves_the_earlier_file(clpipe):
    clpipe.write("p.yaml", LARGE)
    clpipe.write("a.npy", "earlier")
    limit = (1 << 22, 1 << 22)
    with start(clpipe, "run", "p.yaml", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)) as run:
        errors = run.communicate(timeout=60)[1]
    assert run.returncode == 3 and "error[cannot-write]" in errors and "p.yaml:4" in errors
    assert (clpipe.folder / "a.npy").read_text() == "earlier"
    assert sorted(os.listdir(clpipe.folder)) == ["a.npy", "p.yaml"]


def test_an_unwritable_folder_is_a_broken_run(clpipe):
    clpipe.write("taken", "a file")
    clpipe.run(LARGE, "--out", "taken").check(3, "error[cannot-write]", "p.yaml:4")
    clpipe("test", "p.yaml", "--out", "taken").check(3, "error[cannot-write]", "p.yaml:4")
    assert "PASS" not in clpipe("test", "p.yaml", "--junit", "taken/r.xml").check(3, "taken/r.xml").output
