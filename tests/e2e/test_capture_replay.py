"""The pipeline that `clpipe capture -o` writes does what the program did."""

import subprocess

import pytest
import yaml
from conftest import HOST


def replay(clpipe, *scene, options=(), codes=()):
    """Gives the pipeline, and the report of its run from another folder."""
    result = clpipe("capture", "-o", "first", *options, "--", HOST, *scene).check(0)
    assert result.codes == list(codes), result.output
    assert result.stdout == subprocess.run([HOST, *map(str, scene)], text=True, capture_output=True).stdout
    (clpipe.folder / "first").rename(clpipe.folder / "moved")
    report = clpipe("run", "moved/pipeline.yaml", "--json").check(0).json
    return yaml.safe_load((clpipe.folder / "moved/pipeline.yaml").read_text()), report


@pytest.mark.parametrize("scene, launches, checks", [
    ("values", 2, 2), ("images", 2, 3), ("linked", 1, 1), ("binary", 1, 1), ("probing", 1, 1), ("ordered", 6, 2),
    ("threads 200", 804, 4), ("held_back", 2, 1)])
def test_a_correct_program_is_silent_and_replays(clpipe, scene, launches, checks):
    _, report = replay(clpipe, *scene.split())
    assert (report["launches"], report["checks"], report["diagnostics"]) == (launches, checks, [])


def test_bytes_that_a_read_has_yet_to_bring_are_taken_when_they_are_there(clpipe):
    _, report = replay(clpipe, "passed_on", codes=["read-not-awaited"])
    assert report["checks"] == 2


def test_memory_that_a_kernel_leaves_alone_replays_too(clpipe):
    pipeline, report = replay(clpipe, "partly_written")
    assert "init" in pipeline["buffers"]["out"] and report["checks"] == 1


@pytest.mark.parametrize("seed", range(8))
def test_random_transfers_replay(clpipe, seed):
    _, report = replay(clpipe, "random", seed)
    assert report["checks"] >= 3


def test_a_loop_is_folded_and_named_from_the_kernel(clpipe):
    pipeline, report = replay(clpipe, "passes", 1000)
    assert report["launches"] == 1001
    data = {"type": "int", "shape": 64, "init": {"file": "inputs/from-0.npy"}}
    assert pipeline["buffers"] == {"from": data, "to": data}
    assert pipeline["steps"] == [
        {"for": "i in range(500)", "do": [
            {"run": "mix_in", "args": {"from": "from", "to": "to", "salt": "6 * i"}, "global": 64},
            {"run": "mix_in", "args": {"from": "to", "to": "from", "salt": "3 + 6 * i"}, "global": 64}]},
        {"run": "add", "args": {"values": "from", "amount": 5}, "global": 64},
        {"expect": "from", "golden": "goldens/from-0.npy"}]

    (source,) = (clpipe.folder / "moved/kernels").iterdir()
    source.write_text(source.read_text().replace("31u", "33u"))
    assert clpipe("run", "moved/pipeline.yaml").check(1).codes == ["mismatch"]


def test_loops_nest(clpipe):
    pipeline, _ = replay(clpipe, "nested")
    assert pipeline["let"] == {"global_list": [64, 63, 60, 55, 48]}
    assert pipeline["steps"][0]["do"][0] == {"for": "j in range(5)", "do": [
        {"run": "add", "args": {"values": "values", "amount": "100 * i - j"}, "global": "global_list[j]"}]}


def test_temporaries_share_a_buffer(clpipe):
    pipeline, report = replay(clpipe, "temporaries", 6)
    assert list(pipeline["buffers"]) == ["values"] and report["checks"] == 6
    assert any("for" in step for step in pipeline["steps"]) and list(pipeline["let"]) == ["amount_list"]


@pytest.mark.parametrize("options, launches", [
    (["--kernel", "add"], 1), (["--launches", "4"], 4), (["--kernel", "mix_in", "--launches", "3"], 3)])
def test_a_narrow_capture_still_checks_its_launches(clpipe, options, launches):
    _, report = replay(clpipe, "passes", 10, options=options)
    assert report["launches"] == launches and report["checks"] > 0


def test_child_processes_join_one_pipeline(clpipe):
    clpipe("capture", "-o", "out", "--", "sh", "-c", f"{HOST} passes 2 & {HOST} passes 4; wait").clean("8 launches")
    clpipe("run", "out/pipeline.yaml").clean("2 checks, 8 launches")


def test_what_a_pipeline_cannot_say_is_named(clpipe):
    _, report = replay(clpipe, "shared", codes=["not-captured"])
    text = (clpipe.folder / "moved/pipeline.yaml").read_text()
    assert "is in shared virtual memory" in text and "it depends on what is not captured" in text
    assert (report["launches"], report["checks"]) == (1, 1)
    assert clpipe("capture", "--", HOST, "binary", 1).check(0, "XDG_CACHE_HOME").codes == ["not-captured"]
