"""clpipe diff names the first step and pass whose output differs."""

import shutil

import pytest

PIPELINE = """
    params: {late: 0, passes: 4, scratch: 8, real: float, limit: 100}
    kernels:
      - code: |
          kernel void add(global const float* src, global float* dst, float amount) {
            dst[get_global_id(0)] = src[get_global_id(0)] + amount;
          }
    buffers:
      now: {type: float, shape: [2, 4], init: i -> i}
      next: {like: now}
      half_written: {type: float, shape: 16}
      spare: {type: "${real}", shape: scratch, init: 0.1}
    steps:
      - {run: add, args: [now, half_written, 1], global: 8}
      - for: t in range(passes)
        do:
          - {id: grow, run: add, args: [now, next, 1 + late * (t == 2)], global: 8}
          - swap: [now, next]
          - assert: t < limit
      - {expect: now, equals: 0}
      - {save: now, to: now.npy}
    cases: [{name: off, params: {late: 1}}]
    """


@pytest.fixture
def diff(clpipe):
    clpipe.write("p.yaml", PIPELINE)
    return lambda *options, env=None: clpipe("diff", "p.yaml", *options, env=env)


def test_equal_runs_pass_whatever_is_unwritten_or_expected(diff, clpipe):
    diff("--against-device", "cpu").clean("no difference", "7 commands")
    assert not (clpipe.folder / "now.npy").exists()


@pytest.mark.parametrize("second", [("--against-set", "late=1"), ("--against-case", "off")])
def test_the_first_difference_has_its_step_pass_and_element(diff, second):
    result = diff(*second).check(1, "step 'grow'", "t=2", "8 of the 8", "next[0, 0]", "with late=0", "with late=1")
    assert result.codes == ["diff-data"]


def test_json(diff):
    report = diff("--against-set", "late=1", "--json").check(1).json
    assert report["difference"] == {"step": "grow", "pass": "t=2"}
    assert [run["parameters"]["late"] for run in report["runs"]] == [0, 1]


@pytest.mark.parametrize("option, enough, too_little", [
    ("--abs", 1e-3, 1e-5), ("--rel", 1e-3, 1e-6), ("--ulp", 1000, 10), ("--mismatches", 8, 7)])
def test_tolerances(diff, option, enough, too_little):
    diff("--against-set", "late=1e-4", option, enough).clean()
    diff("--against-set", "late=1e-4", option, too_little).check(1, "diff-data")


@pytest.mark.parametrize("passes, phrase", [(3, "passes=4 runs 'grow' (t=3)"), (5, "passes=5 runs 'grow' (t=4)")])
def test_either_run_may_be_the_longer(diff, passes, phrase):
    assert diff("--against-set", f"passes={passes}").check(1, phrase, "ends").codes == ["diff-flow"]


def test_a_run_that_fails_says_why(diff):
    diff("--against-set", "limit=1").check(1, "t < limit", "this happened with limit=1")
    diff("--set", "limit=1", "--against-set", "limit=9").check(1, "t < limit", "this happened with limit=1")


def test_other_shapes_can_be_ignored(diff):
    diff("--against-set", "scratch=9").check(1, "diff-shape", "float[8]", "float[9]")
    diff("--against-set", "scratch=9", "--ignore", "spare").clean()
    diff("--against-set", "scratch=9", "--ignore", "spar").check(2, "bad-option", "'spare'")


def test_precisions_are_compared_by_value(diff):
    diff("--against-set", "real=double").clean()
    diff("--against-set", "real=half").check(1, "diff-data", "spare[0]")


def test_mistakes_on_the_command_line(diff):
    diff().check(2, "--against-device")
    diff("--against-set", "lat=1").check(2, "'late'")
    diff("--against-device", "no-such-device").check(4)
    diff("--device", "cpu", "--device", "no-such-device").check(4)
    diff("--device", "cpu", "--device", "cpu", "--against-device", "cpu").check(2, "two devices at most")
    diff("--against-device", "cpu", "--ulp", "-1").check(2, "bad-option")


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs a second device")
def test_two_drivers(diff, clpipe):
    shutil.copytree("/etc/OpenCL/vendors", clpipe.folder / "vendors")
    clpipe.write("vendors/oclgrind.icd", "/usr/lib/oclgrind/liboclgrind-rt-icd.so\n")
    options = ("--device", "Portable", "--against-device", "Oclgrind")
    env = {"OCL_ICD_VENDORS": str(clpipe.folder / "vendors")}
    diff(*options, env=env).clean("on Oclgrind")
    diff(*options, "--against-set", "late=1", env=env).check(1, "t=2", "on Oclgrind Simulator with late=1")
