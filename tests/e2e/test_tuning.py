"""`clpipe tune`, `--tuned`, and `range` and `where` in a matrix.

One kernel serves nearly all of them, with what is tuned as its arguments, since each build takes a second. Where a
test needs a winner, the losers do a thousand times the work or more.
"""

import csv
import json
import signal
import subprocess
import time
from xml.etree import ElementTree

import jsonschema
import pytest
from conftest import ROOT

KERNEL = """
    #include "answer.h"
    kernel void spin(global uint* x, global int* y, int work, int fault, int n) {
        uint s = x[0];
        for (int i = 0; i < work * 1000; ++i) s = s * s + 1;
        x[0] = s;
        while (fault == 2) atomic_inc(x);
        if (fault == 3) y[(long)x[1] << 40] = 1;
        if (fault != 4) y[0] = fault == 1 ? 0 : ANSWER + n;
    }
"""

PIPELINE = """
params: {work: 8000, fault: 0, n: 4, group: 1, pad: 0, note: plain}
kernels: [k.cl]
buffers: {x: {type: uint, shape: 2, init: 5}, y: {type: int, shape: 1}}
steps:
  - {id: spin, run: spin, args: [x, y, work, fault, n], global: group, local: group}
  - {expect: y, equals: 42 + n}
  - print: work ${work} pad ${pad}
"""


@pytest.fixture
def tune(clpipe):
    clpipe.write("k.cl", KERNEL)
    clpipe.write("answer.h", "#define ANSWER 42\n")

    def run(section, *options, pipeline=PIPELINE):
        clpipe.write("p.yaml", f"{pipeline}tune: {section}\n")
        return clpipe("tune", "p.yaml", "--repeats", 3, *options)
    return run


def results(report, name):
    return {each["parameters"][name]: each.get("code", "ok") for each in report["configurations"]}


def log_lines(clpipe):
    return [json.loads(line) for line in (clpipe.folder / "log").read_text().splitlines()]


def test_a_fault_costs_only_its_own_configuration(tune, clpipe):
    tune("{space: {work: [1]}}").clean()  # so that the short limit below meets no build
    report = tune("{space: {fault: range(5), work: [1]}}\ntimeout: 3", "--json").check(0).json
    assert results(report, "fault") == {0: "ok", 1: "mismatch", 2: "timeout", 3: "crash", 4: "mismatch"}
    assert report["best"]["parameters"] == {"fault": 0, "work": 1} and report["best"]["checked"]
    schema = json.loads((ROOT / "schemas/report.schema.json").read_text())
    jsonschema.validate(report, schema)
    assert set(report) <= {*schema["properties"], *schema["definitions"]["fields_of_tune"]["properties"]}
    assert set(report["finalists"][0]) <= set(schema["definitions"]["configuration"]["properties"])


def test_the_winner_is_shown_saved_and_used(tune, clpipe):
    section = "{space: {work: [1, 8000, 16000]}, metric: {passes/s: work * 1000 / seconds}}"
    tune(section, "--save", "best.json", "--csv", "all.csv").clean(
        "best: work=1 in", "times as fast as the defaults", "passes/s", "tried 3 of 3 allowed configurations")
    rows = list(csv.DictReader((clpipe.folder / "all.csv").open()))
    assert sorted(row["work"] for row in rows) == ["1", "16000", "8000"]
    assert all(float(row["passes/s"]) == pytest.approx(int(row["work"]) * 1000 / float(row["seconds"])) for row in rows)
    clpipe("run", "p.yaml", "--tuned", "best.json").clean("work 1 pad")
    clpipe("run", "p.yaml", "--tuned", "best.json", "--set", "work=2").clean("work 2 pad")
    assert clpipe("bench", "p.yaml", "--tuned", "best.json", "--json").json["cases"][0]["parameters"]["work"] == 1


def test_each_problem_and_device_has_its_own_winner(tune, clpipe):
    for n, work in [(4, 1), (1000, 2), (4, 3)]:
        tune(f"{{space: {{work: [{work}]}}}}", "--set", f"n={n}", "--save", "best.json").clean()
    saved = json.loads((clpipe.folder / "best.json").read_text())
    assert [(each["problem"]["n"], each["parameters"]) for each in saved["winners"]] == [
        (1000, {"work": 2}), (4, {"work": 3})]
    clpipe("run", "p.yaml", "--tuned", "best.json", "--set", "n=1000").clean("work 2 pad")
    clpipe("run", "p.yaml", "--tuned", "best.json", "--set", "n=100").check(0, "not-tuned", "n=1000", "work 2 pad")
    clpipe("validate", "p.yaml", "--tuned", "best.json", "--profile", "apple-m1").check(0, "the defaults are used")
    clpipe.write("p.yaml", "params: {n: 4}")
    clpipe("run", "p.yaml", "--tuned", "best.json").check(2, "bad-tuning-file", "'work'")


def test_specialisation_is_an_axis(tune, clpipe):
    report = tune("{space: {work: [1]}}", "--specialize", "--save", "best.json", "--json").check(0).json
    assert results(report, "specialize") == {False: "ok", True: "ok"}
    assert json.loads((clpipe.folder / "best.json").read_text())["winners"][0]["parameters"] == (
        report["best"]["parameters"])
    clpipe("run", "p.yaml", "--tuned", "best.json").clean("work 1 pad")
    tune("{space: {work: [1], specialize: [false, true]}}", "--no-specialize").clean("tried 1 of 1")


def test_only_the_named_steps_are_timed_and_clear_losers_end_early(tune):
    untimed = "steps:\n  - {run: spin, args: [x, y, 30000 - 2 * work, 0, n], global: 1, local: 1}\n"
    report = tune("{space: {work: [1, 12000]}, time: spin}", "--strategy", "exhaustive", "-j", 1, "--json",
                  pipeline=PIPELINE.replace("steps:\n", untimed)).check(0).json
    assert report["best"]["parameters"] == {"work": 1}
    assert report["configurations"][0]["runs"] == 3 and report["configurations"][1]["runs"] < 3


def test_what_the_rules_refuse_is_never_built(tune, clpipe):
    """The device's compiler would refuse this source, with another code."""
    clpipe.write("r.cl", """
        kernel void put(global int* y, int step) { y[get_global_id(0) * step] = get_global_id(0); }
        #if defined(__x86_64__) || defined(__aarch64__)
        #error built
        #endif
    """)
    pipeline = """
params: {step: 1, group: 4}
kernels: [r.cl]
buffers: {y: {type: int, shape: 4}}
steps: [{run: put, args: [y, step], global: 4, local: group}]
"""
    result = tune("{space: {step: [0, 2]}}", "--json", pipeline=pipeline).check(2, "no-winner")
    assert results(result.json, "step") == {0: "data-race", 2: "out-of-bounds"}
    tune("{space: {group: [3]}}", pipeline=pipeline).check(2, "error[uneven-groups]", "with group=3", "no-winner")


def test_an_unchecked_configuration_does_not_beat_a_checked_one(tune, clpipe):
    report = tune("{space: {work: [1, 8000]}}", "--json",
                  pipeline=PIPELINE.replace("{expect:", "{if: work > 1, expect:") + "  - assert: n > 0\n").check(0).json
    assert report["best"]["parameters"] == {"work": 8000} and report["not_checked"] == []
    tune("{space: {work: [1]}}", pipeline=PIPELINE.replace("{expect:", "{if: false, expect:")).check(
        0, "no `expect` or `assert` looked at them")
    tune("{space: {work: [1]}}", pipeline=PIPELINE.replace("{id: spin,", "{if: false,").replace(
        "shape: 1}", "shape: 1, init: 46}")).check(2, "nothing-to-time")


def test_a_check_that_passes_only_on_unwritten_memory_does_not_win(tune):
    pipeline = PIPELINE.replace("equals: 42 + n", "equals: z").replace("shape: 1}", "shape: 1}, z: {like: y}")
    result = tune("{space: {fault: [4], work: [1]}}", "--allow", "never-written", "--json", pipeline=pipeline)
    assert results(result.check(1).json, "fault") == {4: "undefined-result"}


HOSTED = """
params: {work: 1, n: 4, pad: 0, fault: 0}
kernels: [k.cl]
host:
  code: |
    #include <stdio.h>
    void reference(const int* seed, int* want) {
        FILE* calls = fopen("calls", "a");
        fprintf(calls, "%d\\n", seed[0]);
        fclose(calls);
        want[0] = 42 + seed[0];
    }
buffers:
  x: {type: uint, shape: 2, init: 5}
  y: {type: int, shape: 1}
  want: {like: y}
  seed: {type: int, shape: 2, init: i -> n + i}
steps:
  - {run: reference, args: [seed, want]}
  - {run: spin, args: [x, y, work, fault, n], global: 1, local: 1}
  - {expect: y, equals: "i -> want[i]"}
"""


def test_a_reference_is_made_once_for_each_value_that_it_depends_on(tune, clpipe):
    report = tune("{space: {n: [4, 5], pad: range(3)}}", "-j", 1, "--json", pipeline=HOSTED).check(0).json
    assert [each["status"] for each in report["configurations"]] == ["ok"] * 6
    assert sorted((clpipe.folder / "calls").read_text().split()) == ["4", "5"]


def test_each_configuration_gets_its_own_data(tune, clpipe):
    """Every buffer but one depends on a tuned param, each in another way."""
    clpipe.write("0.txt", "10 11")
    clpipe.write("1.txt", "20 21")
    pipeline = """
params: {a: 0, b: 0, c: 0, d: 0}
kernels: [k.cl]
buffers:
  x: {type: uint, shape: 2, init: 5}
  y: {type: int, shape: 1}
  listed: {type: int, shape: 2, init: [1, a]}
  filed: {like: listed, init: {file: "${b}.txt", format: numbers}}
  patched: {like: listed, init: [3, 4]}
  copied: {like: listed}
  launched: {like: y}
steps:
  - {fill: "patched[c:c + 1]", with: 0}
  - {copy: patched, to: copied}
  - {run: spin, args: [x, launched, 1, 0, d], global: 1, local: 1}
  - {id: timed, run: spin, args: [x, y, 1, 0, a + 10 * b + 100 * c + 1000 * d], global: 1, local: 1}
  - expect: y
    equals: i -> 42 + listed[1] + filed[0] - 10 + 100 * (copied[0] // 3) + 1000 * (launched[0] - 42)
"""
    tune("{space: {a: [0, 1], b: [0, 1], c: [0, 1], d: [0, 1]}, time: timed}", pipeline=pipeline).clean("16 passed")


def test_host_functions_that_may_share_state_run_each_time(tune):
    pipeline = HOSTED.replace("void reference", "static int kept; void keep(int n) { kept = n; } void reference")
    pipeline = pipeline.replace("42 + seed[0]", "42 + kept").replace("i -> n + i", "0")
    pipeline = pipeline.replace("steps:\n", "steps:\n  - {run: keep, args: [n]}\n")
    tune("{space: {n: [4, 5]}}", "-j", 1, pipeline=pipeline).clean("2 passed")


def test_a_finalist_that_overruns_a_buffer_does_not_win(tune):
    pipeline = """
params: {past: 0}
kernels: [{code: "kernel void put(global int* y, global const int* at) { y[0] = 1; y[at[0]] = 1; }"}]
buffers: {y: {type: int, shape: 1}, at: {like: y, init: past}}
steps: [{run: put, args: [y, at], global: 1}, {expect: y, equals: 1}]
"""
    report = tune("{space: {past: [1]}}", "--json", pipeline=pipeline).check(1).json
    assert results(report, "past") == {1: "buffer-overrun"}


def test_other_files_and_winners_are_not_lost(tune, clpipe):
    clpipe.write("in.csv", "1,2")
    tune("{space: {work: [1, 8000]}}", "--csv", "in.csv").check(2, "was not written by")
    pipeline = PIPELINE + "constraints: work > n - 5\n"
    for held in ([], ["--set", "work=8000"]):
        tune("{space: {work: [1, 8000]}}", "--save", "best.json", *held, pipeline=pipeline).clean()
    clpipe("run", "p.yaml", "--tuned", "best.json").clean("work 1 pad")
    (clpipe.folder / "best.json").unlink()
    tune("{space: {work: [1]}}", "--save", "best.json", pipeline=pipeline).clean()
    clpipe("run", "p.yaml", "--tuned", "best.json", "--set", "n=9").check(0, "does not fit it", "work 8000 pad")


def test_a_run_that_fails_shares_nothing(tune, clpipe):
    tune("{space: {fault: [1, 0, 5]}}", "--strategy", "exhaustive", "-j", 1, pipeline=HOSTED).clean("2 passed")
    assert (clpipe.folder / "calls").read_text().split() == ["4", "4"]


def start_and_stop(clpipe, arguments, is_far_enough, how):
    process = subprocess.Popen([clpipe.binary, *arguments], cwd=clpipe.folder, text=True, stdout=subprocess.PIPE,
                               stderr=subprocess.STDOUT, env=clpipe.env | {"TMPDIR": str(clpipe.folder)},
                               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    deadline = time.monotonic() + 120
    while not is_far_enough() and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.02)
    process.send_signal(how)
    return process.communicate(timeout=120)[0]


def has_logged(clpipe, count):
    return lambda: (clpipe.folder / "log").exists() and (clpipe.folder / "log").read_text().count('"status"') >= count


def test_the_log_survives_a_kill_and_resumes(tune, clpipe):
    """The third configuration never ends, so the kill finds exactly two results."""
    clpipe.write("p.yaml", PIPELINE + "tune: {space: {fault: [0, 1, 2], work: [1]}}")
    search = ["tune", "p.yaml", "--strategy", "exhaustive", "-j", "1", "--log", "log"]
    output = start_and_stop(clpipe, search, has_logged(clpipe, 2), signal.SIGKILL)
    assert "best" not in output
    with (clpipe.folder / "log").open("a") as log:
        log.write('{"parameters":{"fault":2,"work":1},"status":"ok","seconds":0.0')
    report = clpipe(*search, "--budget", 2, "--json").check(0).json
    assert report["reused"] == 2 and results(report, "fault") == {0: "ok", 1: "mismatch"}
    assert [line["status"] for line in log_lines(clpipe) if "status" in line] == ["ok", "wrong-result"]


def test_an_interrupted_search_shows_what_it_has_and_saves_no_winner(tune, clpipe):
    clpipe.write("p.yaml", PIPELINE + "tune: {space: {fault: [0, 2], work: [1]}}")
    search = ["tune", "p.yaml", "--strategy", "exhaustive", "-j", "1", "--log", "log", "--save", "best.json"]
    rivals = []

    def is_far_enough():
        return has_logged(clpipe, 1)() and not rivals.append(clpipe(*search))
    output = start_and_stop(clpipe, search, is_far_enough, signal.SIGINT)
    assert "best so far: fault=0" in output and "interrupted" in output
    assert not (clpipe.folder / "best.json").exists()
    rivals[0].check(2, "still running")


def test_an_interrupted_bench_shows_the_cases_that_ended(tune, clpipe):
    clpipe.write("p.yaml", HOSTED + "cases: [{params: {n: 4}}, {params: {n: 5, fault: 2}}]")
    calls = clpipe.folder / "calls"
    output = start_and_stop(clpipe, ["bench", "p.yaml", "-j", "1", "--save-baseline", "base.json"],
                            lambda: calls.exists() and "5" in calls.read_text(), signal.SIGINT)
    assert "n=4" in output and "run spin" in output and "interrupted" in output
    assert not (clpipe.folder / "base.json").exists()


def test_a_log_of_another_search_is_refused(tune, clpipe):
    section = "{space: {work: [1]}}"
    tune(section, "--log", "log").clean()
    before = (clpipe.folder / "log").read_text()
    tune(section, "--log", "log", "--set", "n=5").check(2, "tuning-changed", "problem.n is 5, but was 4")
    tune("{space: {work: [1, 2]}}", "--log", "log").check(2, "'p.yaml' has changed")
    clpipe.write("answer.h", "#define ANSWER (41 + 1)\n")
    tune(section, "--log", "log").check(2, "'answer.h' has changed")
    assert (clpipe.folder / "log").read_text() == before
    clpipe.write("log", before.replace('"driver":"', '"driver":"older '))
    tune(section, "--log", "log").check(2, "device.driver")


def test_a_source_that_changes_during_the_search_ends_it(tune, clpipe):
    result = tune("{space: {pad: range(9)}}", "--save", "best.json",
                  pipeline=HOSTED.replace('"calls"', '"answer.h"').replace('"%d', '"// %d'))
    result.check(2, "'answer.h' has changed during the search")
    assert not (clpipe.folder / "best.json").exists()


def test_a_logged_winner_is_checked_again(tune, clpipe):
    tune("{space: {fault: [0, 1], work: [1]}}", "--log", "log").clean()
    lines = log_lines(clpipe)
    lie = {"status": "ok", "seconds": 1e-9, "spread_seconds": 0, "runs": 3, "checked": True}
    clpipe.write("log", "".join(json.dumps(line | lie if "code" in line else line) + "\n" for line in lines))
    assert clpipe("tune", "p.yaml", "--log", "log", "--json").json["best"]["parameters"]["fault"] == 0
    assert log_lines(clpipe)[-1]["code"] == "mismatch"


@pytest.mark.parametrize("option, text, phrase", [
    ("--log", "notes", "is not a log"), ("--log", "notes\nmore\n", "is not a log"),
    ("--log", '{"clpipe_tuning_log":2}\n', "has version 2"), ("--save", "[1]", "is damaged"),
    ("--save", '{"clpipe_winners": 2}', "has version 2"), ("--header", "int x;\n", "was not written by")])
def test_a_file_that_holds_something_else_is_left_alone(tune, clpipe, option, text, phrase):
    clpipe.write("file", text)
    tune("{space: {work: [1]}}", option, "file").check(2, "error[bad-tuning-file]", phrase)
    assert (clpipe.folder / "file").read_text() == text


def test_text_stays_text(tune, clpipe):
    note = '=1+1,"</text>*/ ??/\\'
    section = json.dumps({"space": {"note": [note, note + "2"], "work": [1]}, "metric": {"<a>,&": 1}})
    report = tune(section, "--csv", "a.csv", "--picture", "a.svg", "--header", "a.h", "--json").check(0).json
    rows = list(csv.DictReader((clpipe.folder / "a.csv").open()))
    assert {row["note"] for row in rows} == {"'" + note, "'" + note + "2"} and rows[0]["<a>,&"] == "1"
    picture = ElementTree.parse(clpipe.folder / "a.svg").getroot()
    assert {note, "note"} <= {each.text for each in picture}
    assert [each.get("class") for each in picture].count("tried") == 2
    clpipe.write("a.c", '#include <stdio.h>\n#include "a.h"\nint main() { printf("%s %d", TUNED_note, TUNED_work); }')
    subprocess.run(["cc", "-trigraphs", "a.c"], cwd=clpipe.folder, check=True)
    shown = subprocess.run(["./a.out"], cwd=clpipe.folder, capture_output=True, text=True, check=True).stdout
    assert shown == report["best"]["parameters"]["note"] + " 1"


@pytest.mark.parametrize("section, phrases", [
    ("{space: {wrok: [1]}}", ["unknown-param", "did you mean 'work'", "p.yaml:8:16"]),
    ("{space: {work: [1, 1]}}", ["twice"]),
    ("{space: {specialize: [2]}}", ["false or true"]),
    ("{space: {work: range(0)}}", ["no values"]),
    ("{space: {work: 'range(1, 5, 0)'}}", ["step of 0"]),
    ("{space: {work: range(n)}}", ["with numbers"]),
    ("{space: {work: range(1 << 40)}}", ["document-too-large"]),
    ("{space: {work: [1]}, time: [spun]}", ["unknown-id", "did you mean 'spin'"]),
    ("{space: {work: [1]}, metric: {m: len(x) / seconds}}", ["but no buffer"]),
    ("{time: [spin]}", ["needs `space`"]),
    ("{space: {work: [1]}}\nconstraints: [work > n]", ["error[empty-space]"]),
    ("{space: {work: range(3000), pad: range(3000)}}", ["error[space-too-large]"])])
def test_a_mistake_in_the_file(tune, section, phrases):
    tune(section).check(2, *phrases)


def test_a_mistake_that_no_configuration_would_cure_ends_it_at_once(tune, clpipe):
    tune("{space: {work: [1]}}", "--set", "m=1").check(2, "unknown-param")
    tune("{space: {work: [1]}}", "--log", "same", "--csv", "same").check(2, "another output")
    clpipe.write("answer.h", "#define ANSWER missing\n")
    assert tune("{space: {work: range(1000)}}").check(2).codes == ["compile-error"]
    clpipe.write("p.yaml", PIPELINE)
    clpipe("tune", "p.yaml").check(2, "has no `tune`")


def test_constraints_use_lets_the_device_and_buffers(tune):
    pipeline = PIPELINE + """let: {twice: 2 * pad}
constraints: [twice < n * 2, group <= device.max_work_group_size, pad != len(x)]
"""
    report = tune("{space: {pad: range(9), group: [1, 1000000], work: [1]}}", "--json", pipeline=pipeline).check(0).json
    assert report["space"] == {"combinations": 18, "allowed": 4}
    assert results(report, "pad") == {0: "ok", 1: "ok", 2: "constraint", 3: "ok"}


def test_a_replay_needs_no_device_and_the_model_beats_chance(clpipe):
    """A bowl over three axes, with one best point among 1,000."""
    clpipe.write("p.yaml", "params: {a: 0, b: 0, c: 0}\ntune: {space: {a: range(10), b: range(10), c: range(10)}}")
    device = dict.fromkeys(["name", "type", "vendor", "version", "platform", "driver"], "made up")
    lines = [{"clpipe_tuning_log": 1, "device": device, "problem": {}}] + [
        {"parameters": {"a": a, "b": b, "c": c}, "status": "ok", "spread_seconds": 0, "runs": 1, "checked": True,
         "seconds": 20 + (a - 7) ** 2 + (b - 2) ** 2 + (c - 4) ** 2}
        for a in range(10) for b in range(10) for c in range(10)]
    clpipe.write("log", "".join(json.dumps(line) + "\n" for line in lines))

    def replay(*options):
        return clpipe("tune", "p.yaml", "--log", "log", "--replay", "--budget", 35, "--device", "none", "--json",
                      *options).check(0).json
    assert replay()["best"]["parameters"] == {"a": 7, "b": 2, "c": 4}
    first, again, other = (replay("--strategy", "random", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other and first["best"]["seconds"] > 20 and first["tried"] == 35


def listed(clpipe, cases, head="params: {a: 0, b: 0, n: 6, t: x}\nlet: {both: a * b}\n"):
    clpipe.write("p.yaml", f"cases: {cases}\n{head}")
    return clpipe("test", "p.yaml", "--list")


@pytest.mark.parametrize("cases, names", [
    ("{matrix: {a: [9, 'range(4, 0, -2)']}}", "a=9 a=4 a=2"),
    ("{matrix: {t: range(2)}}", "t=range(2)"),
    ("{matrix: {a: range(4), b: range(4)}, where: both == n}", "a=2,b=3 a=3,b=2"),
    ("{params: {n: 1}, matrix: {a: range(3), b: range(3)}, where: [both == n]}", "a=1,b=1"),
    ("{matrix: {a: range(2), b: range(2)}, where: a * b > 0 and n % a == 0}", "a=1,b=1")])
def test_range_and_where(clpipe, cases, names):
    assert [line.split("::")[1] for line in listed(clpipe, cases).clean().stdout.splitlines()] == names.split()


@pytest.mark.parametrize("cases, phrase", [
    ("{matrix: {a: range(2)}, where: a > 5}", "empty-space"),
    ("{matrix: {a: range(2)}, where: n % a == 0}", "division"),
    ("{matrix: {a: range(2)}, where: a < device.local_mem_size}", "no buffer or device"),
    ("{matrix: {a: range(200), b: range(200)}, where: a != b}", "limit of 10000 cases"),
    ("{where: a > 0}", "needs `matrix`")])
def test_a_mistake_in_where(clpipe, cases, phrase):
    listed(clpipe, cases).check(2, phrase, "p.yaml:1")
