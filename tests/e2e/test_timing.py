"""--timings, --trace and clpipe bench. Only the form of the figures is checked, never a speed."""

import json

import pytest

from conftest import faulty

PIPELINE = """
    params: {group: 8, gain: 1, rounds: 1000}
    kernels:
      - code: |
          kernel void spin(global uint* x, uint gain, uint rounds) {
            uint value = x[get_global_id(0)];
            for (uint i = 0; i < rounds; ++i) value = value * gain + 1;
            x[get_global_id(0)] = value;
          }
    buffers:
      x: {type: uint, shape: 8, init: i -> i}
      y: {like: x}
    steps:
      - for: t in range(3)
        do:
          - {id: work, run: spin, args: [x, gain, rounds], global: 8, local: group}
      - {copy: x, to: y}
      - {copy: x, to: y}
      - {expect: y, equals: i -> i + 3 * rounds}
      - {save: y, to: y.npy}
    """
CASES = """cases:
      - {name: slow, params: {rounds: 60000}}
      - {name: uneven, params: {group: 3}}
      - {name: wrong, params: {gain: 2}}
      - {name: fast}
    """


@pytest.fixture
def bench(clpipe):
    clpipe.write("p.yaml", PIPELINE)
    clpipe.write("cases.yaml", PIPELINE + CASES)
    return lambda *options: clpipe("bench", *options, "--repeats", 3)


def edit_baseline(clpipe, change):
    path = clpipe.folder / "times.json"
    baseline = json.loads(path.read_text())
    change(baseline)
    path.write_text(json.dumps(baseline))


def set_times(median, spread):
    def change(baseline):
        for case in baseline["cases"]:
            for step in case["steps"]:
                step["time"] = {"median_seconds": median, "spread_seconds": spread}
    return change


def test_timings(clpipe):
    clpipe.run(PIPELINE, "--timings").clean("GB/s", "critical path", "work")
    timings = clpipe.run(PIPELINE, "--timings", "--json").json["timings"]
    steps = {step["name"]: step for step in timings["steps"]}
    assert steps["work"]["commands"] == 3
    assert steps["work"]["critical_seconds"] == pytest.approx(steps["work"]["seconds"])
    assert steps["init x"]["bytes"] == 32
    assert 0 < steps["work"]["seconds"] < timings["critical_path_seconds"]


def test_trace_has_tracks_slices_and_arrows_that_end_in_slices(clpipe):
    clpipe.run(PIPELINE, "--trace", "out/trace.json").clean()
    events = json.loads((clpipe.folder / "out/trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert [event["args"]["pass"] for event in slices if event["name"] == "work"] == ["t=0", "t=1", "t=2"]
    assert {"host 0", "queue 0"} <= {event["args"]["name"] for event in events if event["ph"] == "M"}
    starts, ends = ([event for event in events if event["ph"] == phase] for phase in "sf")
    assert len(starts) >= 4 and [event["id"] for event in starts] == [event["id"] for event in ends]
    for point in starts + ends:
        assert any(s["tid"] == point["tid"] and s["ts"] <= point["ts"] <= s["ts"] + s["dur"] for s in slices)


def test_an_unwritable_trace(clpipe):
    clpipe.run(PIPELINE, "--trace", "p.yaml/trace.json").check(3, "cannot-write")


def test_bench_restores_inputs_and_saves_nothing(bench, clpipe):
    [case] = bench("p.yaml", "--json").check(0).json["cases"]
    assert [(step["name"], step["commands"]) for step in case["steps"]] == [
        ("work", 3), ("copy x to y", 1), ("copy x to y #2", 1)]
    assert case["total"]["median_seconds"] > 0
    assert not (clpipe.folder / "y.npy").exists()


def test_ranking_leaves_out_invalid_and_wrong_cases(bench):
    bench("cases.yaml").clean("rank", "left out case 'uneven'", "left out case 'wrong'", "[mismatch]")
    cases = bench("cases.yaml", "--json").json["cases"]
    assert [(case["name"], case["status"]) for case in cases[2:]] == [("uneven", "invalid"), ("wrong", "wrong-result")]
    assert {case["name"] for case in cases[:2]} == {"slow", "fast"}


def test_the_ranking_follows_the_times_and_not_the_file(bench, clpipe):
    # The layer's clock makes each command take as many microseconds as the last launch had work-items.
    clpipe.write("sizes.yaml", """
        params: {n: 1}
        kernels: [{code: "kernel void k() {}"}]
        steps: [{run: k, global: n}]
        cases: [{matrix: {n: [30, 10, 20]}}]
        """)
    cases = clpipe("bench", "sizes.yaml", "--json", env=faulty(FAULT_CLOCK="1")).check(0).json["cases"]
    assert [(case["name"], round(case["total"]["median_seconds"] * 1e6)) for case in cases] == [
        ("n=10", 10), ("n=20", 20), ("n=30", 30)]


def test_labels_show_the_values_that_were_used(bench, clpipe):
    clpipe.write("m.yaml", PIPELINE + """cases:
      - matrix: {group: [2, 4], rounds: [1, 2]}
      - {name: named, params: {group: 1}}
    """)
    cases = bench("m.yaml", "--set", "group=8", "--json").check(0).json["cases"]
    assert sorted(case["name"] for case in cases) == ["group=8,rounds=1", "group=8,rounds=2", "named,group=8"]
    clpipe("test", "m.yaml", "--set", "group=8").clean("m.yaml::named (", ", but with group=8)")


def test_a_baseline_knows_a_renamed_case_by_its_parameters(bench, clpipe):
    bench("cases.yaml", "--case", "fast", "--save-baseline", "times.json").clean()
    edit_baseline(clpipe, set_times(100, 0))
    edit_baseline(clpipe, lambda baseline: baseline["cases"][0].update(name="earlier"))
    bench("cases.yaml", "--case", "fast", "--baseline", "times.json").clean("-100.0%")


def test_a_device_without_a_timer_gives_no_timings(bench, clpipe):
    no_timer = faulty(FAULT_LIMIT="0x1025:0")
    result = clpipe("run", "p.yaml", "--timings", "--trace", "t.json", "--json", env=no_timer).check(0).json
    assert [each["code"] for each in result["diagnostics"]] == ["no-timer"] and "timings" not in result
    events = json.loads((clpipe.folder / "t.json").read_text())["traceEvents"]
    assert {event["pid"] for event in events if event["ph"] == "X"} == {1}
    assert clpipe("bench", "cases.yaml", env=no_timer).check(2, "error[no-timer]").stdout.count("rank") == 0


def test_bench_fails_when_nothing_is_left(bench, clpipe):
    bench("cases.yaml", "--case", "wrong").check(1, "mismatch")
    bench("p.yaml", "--set", "group=3").check(2)
    bench("cases.yaml", "--device", "no-such-device").check(4)
    clpipe.write("empty.yaml", "steps: [print: 1]")
    bench("empty.yaml").check(2, "nothing-to-time")
    clpipe.write("skipped.yaml", "require: [false]\nsteps: [print: 1]")
    bench("skipped.yaml").check(77, "requires")


def test_only_a_step_beyond_both_margin_and_noise_fails(bench, clpipe):
    options = ("cases.yaml", "--case", "slow", "--warm-up", 2)
    bench(*options, "--save-baseline", "times.json").clean()
    edit_baseline(clpipe, set_times(100, 0))
    bench(*options, "--baseline", "times.json").clean("-100.0%")
    edit_baseline(clpipe, set_times(1e-9, 100))
    bench(*options, "--baseline", "times.json").clean()
    edit_baseline(clpipe, set_times(1e-9, 0))
    bench(*options, "--baseline", "times.json", "--margin", 1e15).clean()
    before = (clpipe.folder / "times.json").read_text()
    result = clpipe("bench", *options, "--repeats", 1, "--baseline", "times.json", "--save-baseline", "times.json")
    result.check(1, "slower-than-baseline", "'work' in case 'slow'", "cases.yaml:15:")
    assert (clpipe.folder / "times.json").read_text() == before


def test_a_case_that_drops_out_fails(bench, clpipe):
    bench("cases.yaml", "--save-baseline", "times.json").clean()
    edit_baseline(clpipe, set_times(100, 0))
    edit_baseline(clpipe, lambda baseline: baseline["cases"][0].update(name="wrong"))
    bench("cases.yaml", "--baseline", "times.json").check(1, "baseline-case-lost", "case 'wrong'")


@pytest.mark.parametrize("change, phrase", [
    (lambda baseline: baseline.update(clpipe_baseline=2), "version 2"),
    (lambda baseline: baseline.update(cases=7), "damaged"),
    (lambda baseline: baseline.update(cases=[]), "none of the steps"),
    (lambda baseline: baseline["device"].update(name="Other GPU"), "from Other GPU"),
    (lambda baseline: baseline["cases"][0]["parameters"].update(rounds=5), "rounds=5"),
])
def test_a_baseline_of_something_else_is_refused(bench, clpipe, change, phrase):
    bench("p.yaml", "--save-baseline", "times.json").clean()
    edit_baseline(clpipe, change)
    bench("p.yaml", "--baseline", "times.json").check(2, "bad-baseline", phrase)
