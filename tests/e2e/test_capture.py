"""`clpipe capture` on the scenes of tests/host: what it explains, and that the program is left alone."""

import os
import re
import resource
import shutil
import signal
import subprocess

import pytest
from conftest import HOST, ROOT


@pytest.mark.parametrize("scene, code, phrases", [
    ("null", "failed-call", ["clEnqueueWriteBuffer failed with CL_INVALID_MEM_OBJECT (-38)", "is null"]),
    ("made_in_vain", "failed-call", ["clCreateBuffer failed", "its pointer is null", "goes on without it"]),
    ("other_context", "wrong-context", ["the buffer belongs to another context than the queue"]),
    ("released", "use-after-release", ["'values', of 'add' has been released", "clReleaseMemObject(whole)"]),
    ("twin_kernel", "unbound-argument", ["(-52)", "'amount'", "another kernel object"]),
    ("wide_value", "argument-size", ["takes 4 bytes, but is given 8", "pass a cl_int"]),
    ("small_struct", "argument-size", ["'pair'", "takes 32 bytes, but is given 16"]),
    ("local_with_data", "argument-kind", ["takes a size of local memory"]),
    ("no_ampersand", "argument-kind", ["no handle that a call has made", "&buffer"]),
    ("pitch_in_pixels", "failed-call", ["the row pitch is 8 bytes, but a row takes 32"]),
    ("extra_argument", "unknown-argument", ["has 1 parameter", "no argument 1"]),
    ("uneven", "uneven-groups", ["failed with CL_INVALID_WORK_GROUP_SIZE (-54)", "60", "round the global size up"]),
    ("never_written", "never-written", ["it was made here, with no data", "CL_MEM_COPY_HOST_PTR"]),
    ("past_the_end", "failed-call", ["covers 256 bytes from offset 0, but the buffer has 64"]),
    ("misspelt", "unknown-kernel", ["did you mean 'add'?"]),
    ("bad_source", "compile-error", ["undeclared identifier 'b'", "the driver's log"]),
    ("no_profiling", "failed-call", ["made without CL_QUEUE_PROFILING_ENABLE"]),
    ("small_answer", "failed-call", ["the answer takes 8 bytes, but the program has room for 4"]),
    ("too_large", "allocation-size", ["clCreateBuffer failed with CL_INVALID_BUFFER_SIZE", "1125899906842624"]),
])
def test_one_mistake_is_one_error_with_its_cause(clpipe, scene, code, phrases):
    result = clpipe("capture", "--", HOST, scene).check(2, "mistakes.cpp:", *phrases)
    assert result.codes == [code], result.output
    assert "`init`" not in result.output and "capture.yaml" not in result.output
    clpipe("capture", "--allow", code, "--allow", "failed-call", "--", HOST, scene).clean()


@pytest.mark.parametrize("scene, code", [("no_event 0", "missing-event"), ("no_event 1", "missing-event"),
                                         ("not_awaited", "read-not-awaited"), ("mapped", "still-mapped"),
                                         ("int_for_float 2", "argument-kind"), ("refilled", "write-not-awaited"),
                                         ("map_not_awaited", "read-not-awaited")])
def test_what_no_call_refuses_is_a_warning(clpipe, scene, code):
    assert clpipe("capture", "--", HOST, *scene.split()).check(0).codes == [code]
    clpipe("capture", "--strict", "--", HOST, *scene.split()).check(2)


def test_a_buffers_size_betrays_another_layout(clpipe):
    result = clpipe("capture", "--", HOST, "packed_structs")
    result.check(2, "48 bytes, which is no whole number of Pair", "16 bytes for each element", "where at byte 16")
    assert result.codes == ["struct-layout", "out-of-bounds"]


def test_the_line_is_that_of_the_call_and_else_the_function_is_named(clpipe):
    lines = (ROOT / "tests/host/mistakes.cpp").read_text().splitlines()
    (line,) = [number for number, text in enumerate(lines, 1) if "clEnqueueWriteBuffer(host.queue, nullptr" in text]
    assert re.search(rf"--> \S*mistakes.cpp:{line}:", clpipe("capture", "--", HOST, "null").stderr)
    subprocess.run(["strip", "--strip-debug", "-o", clpipe.folder / "app", HOST], check=True)
    clpipe("capture", "--", "./app", "past_the_end").check(2, "read_into_room in app")


def test_a_crash_inside_a_call_is_explained(clpipe):
    result = clpipe("capture", "--", HOST, "crash")
    result.check(2, "the program ended inside clFinish: the queue is 0x", "no call of this process", "signal 11")
    assert result.codes == ["failed-call", "program-failed"]


def test_a_profile_applies_the_rules_of_another_device(clpipe):
    clpipe("capture", "--profile", "nvidia-h100", "--", HOST, "passes").clean()
    profile = clpipe("devices", "--export").stdout
    clpipe.write("tiny.json", profile.replace('"image_support": true', '"image_support": false'))
    result = clpipe("capture", "--profile", "tiny.json", "--", HOST, "images").check(2, "correct.cpp:")
    assert set(result.codes) <= {"no-image-support", "missing-feature"}


def test_streams_and_failure_pass_through(clpipe):
    script = f"read word; echo $word; echo aside >&2; {HOST} passes; exit 5"
    done = subprocess.run([clpipe.binary, "capture", "--", "sh", "-c", script],
                          input="hello\n", text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (3, "hello\nsum 2336\n")
    assert done.stderr.startswith("aside\nerror[program-failed]: the program ended with exit status 5")


def test_the_json_report_has_standard_output_to_itself(clpipe):
    result = clpipe("capture", "--json", "-o", "out", "--", HOST, "passes", "2")
    assert result.stderr.startswith("sum ")
    assert {key: result.json[key] for key in ("status", "launches", "checks", "pipeline")} == {
        "status": "ok", "launches": 3, "checks": 1, "pipeline": "out/pipeline.yaml"}


def test_a_program_without_opencl_is_no_pass(clpipe):
    assert clpipe("capture", "--", "true").check(3, "is not linked with libOpenCL").codes == ["nothing-captured"]
    clpipe("capture", "--", "env", "-i", HOST, "passes").check(3, "clears its environment")
    clpipe("capture", "--", HOST).check(3, "it is linked with", "exit status 9")
    clpipe("capture", "--", "no-such-program").check(3, "cannot start 'no-such-program'")
    clpipe("capture", "--kernel", "mixin", "--", HOST, "passes", "1").check(3, "did you mean 'mix_in'?")


def test_a_loader_that_ignores_layers_is_replaced(clpipe):
    loader = re.search(r"libOpenCL.so.1 => (\S+)", subprocess.check_output(["ldd", HOST], text=True))[1]
    with open(loader, "rb") as original:
        (clpipe.folder / "libOpenCL.so.1").write_bytes(original.read().replace(b"OPENCL_LAYERS", b"OPENCL_OTHERS"))
    clpipe("capture", "--", HOST, "passes", env={"LD_LIBRARY_PATH": str(clpipe.folder)}).clean("1 launch")


def test_bad_options_are_refused_before_the_program_runs(clpipe):
    clpipe.write("out/notes.txt", "mine")
    for options, phrase in [(["-o", "out"], "is not empty"), (["--allow", "missing-evnt"], "missing-event"),
                            (["--profile", "none"], "none"), (["--max-size", "much"], "--max-size")]:
        clpipe("capture", *options, "--", "touch", "ran").check(2, phrase)
    assert sorted(path.name for path in clpipe.folder.rglob("*")) == ["notes.txt", "out"]


def test_the_program_outlives_the_recording(clpipe):
    whole = subprocess.run([HOST, "passes", "3000"], text=True, capture_output=True).stdout
    result = clpipe("capture", "-o", "out", "--max-size", "600k", "--", HOST, "passes", "3000")
    assert (result.check(0, "raise --max-size").codes, result.stdout) == (["recording-stopped"], whole)
    assert 100 < clpipe("run", "out/pipeline.yaml", "--json").check(0).json["launches"] < 3000

    limit = 1 << 20
    done = subprocess.run([clpipe.binary, "capture", "--", HOST, "passes", "3000"], text=True, capture_output=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert (done.returncode, done.stdout) == (0, whole) and "could not be written: File too large" in done.stderr


def test_a_signal_ends_the_program_and_leaves_the_findings(clpipe):
    script = f"{HOST} null; echo ready; exec {shutil.which('sleep')} 200"
    with subprocess.Popen([clpipe.binary, "capture", "--", "sh", "-c", script], text=True,
                          env=os.environ | {"TMPDIR": str(clpipe.folder)},
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGTERM)
        assert "CL_INVALID_MEM_OBJECT" in process.stderr.read()
    assert process.returncode == 2 and list(clpipe.folder.iterdir()) == []
