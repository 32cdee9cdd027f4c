"""Standard streams that are closed, slow, or read by a CI service."""

import os
import select
import signal
import subprocess
import time
import xml.etree.ElementTree as ET

import pytest

CHATTY = "steps: [{for: t in range(%d), do: {print: 'a line of some length, number ${t}'}}]\n"


def launch(clpipe, *arguments, **streams):
    return subprocess.Popen([clpipe.binary, *arguments], cwd=clpipe.folder, env=clpipe.env, text=True, **streams)


def wait_until_full(pipe):
    deadline = time.monotonic() + 60
    while select.select([], [pipe], [], 0)[1]:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    # The last page may still have had room.
    time.sleep(0.5)


@pytest.mark.parametrize("closed, status", [([0], 0), ([1], 3), ([2], 0), ([0, 1, 2], 3)])
def test_a_closed_stream_does_not_hang_the_run(clpipe, closed, status):
    clpipe.write("p.yaml", "buffers: {a: {type: int, shape: 1, init: 1}}\nsteps: [print: a, {save: a, to: a.npy}]")
    with launch(clpipe, "run", "p.yaml", preexec_fn=lambda: [os.close(each) for each in closed]) as process:
        assert process.wait(timeout=60) == status
    assert (clpipe.folder / "a.npy").exists()


def test_a_run_ends_quietly_when_its_reader_has_gone(clpipe):
    clpipe.write("p.yaml", CHATTY % 10**12)
    with launch(clpipe, "run", "p.yaml", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(timeout=60) == 3
        assert "error" not in process.stderr.read()


def test_a_suite_finishes_its_report_when_its_reader_has_gone(clpipe):
    clpipe.write("p.yaml", "params: {n: 0}\nsteps: [assert: n < 2]\ncases: [{matrix: {n: [0, 1, 2]}}]")
    reader, writer = os.pipe()
    os.close(reader)
    with launch(clpipe, "test", "p.yaml", "--junit", "r.xml", stdout=writer) as process:
        assert process.wait(timeout=60) == 3
    os.close(writer)
    report = ET.parse(clpipe.folder / "r.xml").getroot()
    assert [report.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "0"]


def test_waiting_for_a_slow_reader_is_no_timeout(clpipe):
    clpipe.write("p.yaml", "timeout: 4\n" + CHATTY % 8000)
    with launch(clpipe, "run", "p.yaml", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(5)
        assert len(process.stdout.readlines()) == 7999
    assert process.returncode == 0


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_slow_reader_of_a_non_blocking_pipe_loses_nothing(clpipe, options):
    clpipe.write("p.yaml", CHATTY % 8000)
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with launch(clpipe, "run", "p.yaml", *options, stdout=writer) as process, open(reader) as pipe:
        wait_until_full(writer)
        os.close(writer)
        assert pipe.read().count("a line of some length") == 8000
    assert process.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_run_whose_reader_has_stopped_reading(clpipe, number):
    clpipe.write("p.yaml", CHATTY % 10**12)
    clpipe.env["TMPDIR"] = str(clpipe.folder)
    reader, writer = os.pipe()
    with launch(clpipe, "run", "p.yaml", "--update-golden", stdout=writer) as process, open(reader):
        wait_until_full(writer)
        os.close(writer)
        process.send_signal(number)
        assert process.wait(timeout=60) == -number
    assert os.listdir(clpipe.folder) == ["p.yaml"]


INJECTING = r"""
    params: {s: "x\n::error::injected ##[error]too"}
    kernels: [{code: 'kernel void k() { printf("  ::error::injected\n"); }'}]
    steps: [{run: k, global: 1}, print: "${s}", assert: false]
    cases: [{matrix: {s: ["y\r::error::injected"]}}]
"""


@pytest.mark.parametrize("command", [["run"], ["test"], ["plan"], ["run", "--annotations", "none"]])
def test_no_text_starts_a_workflow_command(clpipe, command):
    clpipe.write("p.yaml", INJECTING)
    result = clpipe(*command, "p.yaml", env={"GITHUB_ACTIONS": "true"})
    assert "injected" in result.output
    lines = [line.strip() for line in result.output.splitlines()]
    annotations = [line for line in lines if line.startswith("::")]
    assert all(line.startswith(("::error file=p.yaml,", "::warning file=p.yaml,")) for line in annotations)
    assert [line for line in lines if "##[" in line and line not in annotations] == []


def test_only_a_ci_log_is_changed_and_json_keeps_its_meaning(clpipe):
    printed = "x\n::error::injected ##[error]too\n"
    assert printed in clpipe.run(INJECTING).stdout
    result = clpipe.run(INJECTING, "--json", env={"GITHUB_ACTIONS": "true"})
    assert "##[" not in result.stdout and printed in result.json["output"]
