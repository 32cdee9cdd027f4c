"""Errors, and how the package behaves in a process that is not its own."""

import pickle
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clpipe
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
SHIFT = """
params: {n: 64, by: 0, name: out}
require: by < 100
kernels: [{code: "kernel void k(global int* a, int by) { a[get_global_id(0)] = a[get_global_id(0) + by] + 1; }"}]
buffers: {a: {type: int, shape: 128, init: 0}}
steps:
  - {run: k, args: [a, by], global: n}
  - {save: a, to: "${name}.npy"}
  - print: a[0]
  - assert: a[0] > 0
"""


def output_of(process, status=0):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == status, output
    return output


def test_an_error_has_the_fields_of_the_json_report():
    with pytest.raises(clpipe.Invalid, match=r"error\[out-of-bounds\]") as raised:
        clpipe.loads(SHIFT).run(n=200)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        (found,) = error.diagnostics
        assert (found.severity, found.code, found.location.line) == ("error", "out-of-bounds", 4)
        assert found.remarks[-1].kind == "help"


def test_each_failure_has_its_class_and_leaves_the_pipeline_usable(tmp_path):
    shift = clpipe.loads(SHIFT, out="results")
    for kind, values in [(clpipe.Skipped, {"by": 100}), (clpipe.Invalid, {"bye": 1}), (clpipe.Invalid, {"n": "many"}),
                         (clpipe.Invalid, {"n": 2 ** 70}), (clpipe.WrongResult, {"a": np.full(128, -5, "i4")})]:
        with pytest.raises(kind):
            shift.run(**values)
        assert shift.run(name="é").output == "a[0] = 1\n"
    assert np.load(tmp_path / "results/é.npy")[0] == 1
    with pytest.raises(clpipe.Invalid, match="cannot-read"):
        clpipe.load("absent.yaml")
    with pytest.raises(clpipe.NoDevice):
        clpipe.loads(SHIFT, device="no such thing")


def test_warnings_come_with_the_result_and_with_validate():
    shift = clpipe.loads(SHIFT)
    for report in (shift.run(by=1), shift.validate(by=1), shift.validate("all", by=1)):
        assert [each.code for each in report.diagnostics] == ["data-race"] and "warning[data-race]" in str(report)
    assert shift.validate("apple-m1", a=np.zeros(128, "i4")).diagnostics == []
    with pytest.raises(clpipe.Skipped):
        shift.validate("all", by=100)
    with pytest.raises(clpipe.Invalid):
        shift.validate("no-such-profile")


def test_a_file_keeps_its_folder(tmp_path, monkeypatch):
    (tmp_path / "numbers.csv").write_text("1, 2")
    (tmp_path / "p.yaml").write_text("buffers: {a: {init: {file: numbers.csv}}}")
    pipeline = clpipe.load(Path("p.yaml"))
    monkeypatch.chdir("/")
    assert pipeline.run()["a"].tolist() == [1, 2]


def test_threads():
    shared = clpipe.loads(SHIFT)

    def count(start):
        own = clpipe.loads(SHIFT)
        return [each.run(a=np.full(128, start + i, "i4"), name=str(start))["a"][0]
                for i in range(20) for each in (own, shared)]

    with ThreadPoolExecutor(4) as threads:
        assert [sum(counts) for counts in threads.map(count, range(4))] == [420 + 40 * start for start in range(4)]


def test_pytest_skips_and_shows_the_diagnostic(python):
    output = output_of(python(f"""
        import clpipe
        shift = clpipe.loads({SHIFT!r})
        def test_skipped(): shift.run(by=100)
        def test_failed(): shift.run(n=200)
    """, "-m", "pytest", "-p", "no:cacheprovider"), 1)
    assert "1 failed, 1 skipped" in output and "clpipe.Invalid: error[out-of-bounds]" in output
    assert "_pipeline.py" not in output


def test_it_prints_nothing_and_handles_no_signal_and_needs_no_driver_for_profiles(python):
    assert output_of(python(f"""
        import os, re
        os.environ["OCL_ICD_VENDORS"] = "/nonexistent"
        import clpipe
        def handled():
            # The C library takes the two above 31 when it starts a thread.
            return int(re.search(r"SigCgt:\\s*(\\w+)", open("/proc/self/status").read())[1], 16) & 0x7fffffff
        before = handled()
        shift = clpipe.loads({SHIFT!r})
        assert shift.validate("all", by=1).diagnostics
        try:
            shift.run()
        except clpipe.NoDevice:
            assert handled() == before
        else:
            raise SystemExit("it ran")
    """)) == ""


@pytest.mark.parametrize("step", ["{while: true, do: {run: spin, args: [a, 0], global: 1}}",
                                  "{run: spin, args: [a, 1], global: 1}"], ids=["loop", "kernel"])
def test_ctrl_c_ends_what_would_never_end(python, step):
    process = python(f"""
        import clpipe
        endless = clpipe.loads('''
            params: {{go: true}}
            kernels: [{{code: "kernel void spin(volatile global int* a, int on) {{ while (on && a[0] == 0); }}"}}]
            host: [{{code: "int puts(const char*); void say(void) {{ puts(\\\\"running\\\\"); }}"}}]
            buffers: {{a: {{type: int, shape: 1, init: 0}}}}
            steps: [{{if: go, do: [{{run: say}}, {step}]}}]
        ''')
        try:
            endless.run()
        except KeyboardInterrupt:
            print("stopped", endless.run(go=False)["a"] if {"while" in step} else "[0]")
    """)
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "stopped [0]\n"


def test_an_interrupt_that_nobody_catches_ends_python_as_usual(python):
    process = python("""
        import clpipe, signal, threading
        endless = clpipe.loads("steps: [{while: true, do: {set: {a: 1}}}]")
        threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        endless.run()
    """)
    assert output_of(process, -signal.SIGINT).endswith("KeyboardInterrupt\n")


def test_a_forked_child_is_told_why_it_cannot_run(python):
    assert "forked" in output_of(python(f"""
        import clpipe, os
        shift = clpipe.loads({SHIFT!r})
        shift.run()
        if os.fork() == 0:
            try:
                shift.run()
            except clpipe.NoDevice as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """))


@pytest.mark.parametrize("first", ["clpipe", "pyopencl"])
def test_beside_pyopencl(python, first):
    pytest.importorskip("pyopencl")
    output_of(python(f"""
        import {first}, clpipe, numpy as np, pyopencl as cl, pyopencl.array
        queue = cl.CommandQueue(cl.create_some_context(False))
        shift = clpipe.loads({SHIFT!r})
        a = np.zeros(128, "i4")
        for _ in range(3):
            a = shift.run(a=(cl.array.to_device(queue, a) * 2).get())["a"]
        assert a[0] == 7
    """))


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_manuals_lines_run(python, page):
    def blocks(name, language):
        return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / name).read_text())

    Path("scale.cl").write_text(blocks("README.md", "c")[0])
    Path("scale.yaml").write_text(blocks("README.md", "yaml")[0])
    assert "assert" in blocks(page, "python")[0]
    assert output_of(python("\n".join(blocks(page, "python")))) == ""
