"""`clpipe test`: discovery, selection, outcomes, goldens and reports."""

import json
import shutil
import subprocess
import xml.etree.ElementTree as ET

PASSING = "steps: [{assert: 1 == 1}]"
FAILING = "steps: [{assert: 1 == 2}]"
SKIPPED = "require: [1 == 2]\n" + PASSING
MATRIX = "params: {n: 0}\nsteps: [{assert: n != 12}]\ncases: [{matrix: {n: [10, 11, 12, 13, 20]}}]"
GOLDEN = """
    params: {value: 1.0, fine: true}
    buffers:
      a: {type: float, shape: 4, init: value}
    steps:
      - {expect: a, golden: g/a.npy, abs: 0.1}
      - assert: fine
"""


def listed(clpipe, *arguments):
    return clpipe("test", "--list", *arguments).check(0).stdout.splitlines()


def files_under(folder):
    return sorted(str(each.relative_to(folder)) for each in folder.rglob("*") if each.is_file())


def test_folders_are_searched_and_other_yaml_is_named(clpipe):
    clpipe.write("b.yml", PASSING)
    clpipe.write("a/deep/c.yaml", PASSING)
    clpipe.write(".hidden/d.yaml", FAILING)
    clpipe.write("azure-pipelines.yml", "trigger: [main]\nsteps:\n  - script: make\n")
    (clpipe.folder / "a/loop").symlink_to(clpipe.folder)
    assert listed(clpipe, ".", "b.yml") == ["a/deep/c.yaml", "b.yml"]
    clpipe("test", ".").clean("2 passed, 0 failed", "ignoring azure-pipelines.yml")
    clpipe("test", "azure-pipelines.yml").check(2)


def test_a_broken_pipeline_is_never_passed_over(clpipe):
    clpipe.write("good.yaml", PASSING)
    clpipe.write("syntax.yaml", "kernels: [a.cl\nsteps:")
    clpipe.write("typo.yaml", "stpes: [{assert: true}]")
    clpipe.write("empty.yaml", "")
    (clpipe.folder / "link.yaml").symlink_to("absent")
    clpipe("test", ".", "--filter", "good").check(2, "1 passed, 4 failed")
    clpipe("test", ".", "--list").check(2, "typo.yaml:1")
    clpipe("test", "good.yaml", "absent").check(2, "cannot read 'absent'")


def test_a_suite_that_ran_nothing_does_not_pass(clpipe):
    clpipe("test", ".").check(2, "error[no-cases]: there is no pipeline in '.'")
    clpipe.write("p.yaml", SKIPPED)
    clpipe("test", ".", "--filter", "zzz").check(2, "--filter 'zzz' matches none of 1 case")
    clpipe("test", ".", "--shard", "2/2").check(2, "shard 2/2 is empty")
    clpipe("test", ".").check(77, "p.yaml: requires `1 == 2`")
    clpipe.write("q.yaml", PASSING)
    clpipe("test", ".").clean("1 passed, 0 failed, 1 skipped")
    clpipe("test", ".", "--no-skip").check(1, "error[skip-refused]: the case requires `1 == 2`", "p.yaml:1:")


def test_filters_and_shards_select_cases(clpipe):
    clpipe.write("s/m.yaml", MATRIX)
    everything = listed(clpipe, "s")
    assert listed(clpipe, "s", "--filter", "n=11", "--filter", "m*20") == ["s/m.yaml::n=11", "s/m.yaml::n=20"]
    whole_id = f"{clpipe.folder}/s/m.yaml::n=13"
    assert listed(clpipe, clpipe.folder / "s", "--filter", whole_id) == [whole_id]
    shards = [listed(clpipe, "s", "--shard", f"{index}/2") for index in (1, 2)]
    assert sorted(shards[0] + shards[1]) == everything and len(shards[0]) == 3

    shutil.copytree(clpipe.folder / "s", clpipe.folder / "elsewhere")
    here, there = (listed(clpipe, clpipe.folder / name, "--shard", "1/2") for name in ("s", "elsewhere"))
    assert [each.split("::")[1] for each in here] == [each.split("::")[1] for each in there]


def test_fail_fast_starts_no_further_case(clpipe):
    clpipe.write("m.yaml", MATRIX)
    clpipe("test", "m.yaml").check(1, "4 passed, 1 failed", "FAIL  m.yaml::n=12", "m.yaml:2:")
    clpipe("test", "m.yaml", "--fail-fast").check(1, "2 passed, 1 failed, 2 not run")


def test_one_mistake_in_many_cases_is_shown_once(clpipe):
    clpipe.write("m.yaml", MATRIX.replace("n != 12", "absent"))
    assert clpipe("test", "m.yaml").check(2, "5 failed", "as above: unknown name 'absent'").codes == ["unknown-name"]


def test_an_expected_failure_passes_and_an_unexpected_pass_fails(clpipe):
    clpipe.write("p.yaml", """
        params: {n: 1}
        buffers:
          a: {type: int, shape: n, init: 0}
        steps: [{assert: n == 1}]
        cases:
          - {name: wrong, params: {n: 2}, xfail: off by one}
          - {name: invalid, params: {n: 0}, xfail: empty}
          - {name: fixed, xfail: was slow}
    """)
    clpipe("test", "p.yaml", "--filter", "wrong", "--filter", "invalid").clean("2 expected failures", "off by one")
    clpipe("test", "p.yaml").check(1, "error[unexpected-pass]: case 'fixed' passed", "p.yaml:8:")
    clpipe("test", "p.yaml", "--filter", "wrong", "--device", "absent").check(4)


def test_a_case_that_comes_to_no_check_is_labelled(clpipe):
    clpipe.write("p.yaml", "params: {n: 0}\nsteps: [{assert: true, if: n}]\ncases: [{matrix: {n: [0, 1]}}]")
    lines = clpipe("test", "p.yaml").clean("2 passed (1 with no check)").stdout.splitlines()
    assert "no check" in lines[0] and "no check" not in lines[1]


def test_undefined_memory_is_poisoned(clpipe):
    clpipe.write("p.yaml", """
        kernels:
          - code: "kernel void clear(global int* a) { a[get_global_id(0)] = 0; }"
        buffers:
          a: {type: int, shape: 64}
        steps:
          - {run: clear, args: [a], global: 63}
          - {expect: a, equals: 0}
    """)
    clpipe("test", "p.yaml").check(1, "[63]")


def test_each_case_has_its_own_folder_and_output(clpipe):
    clpipe.write("s/p.yaml", """
        params: {n: 1}
        buffers:
          a: {type: int, shape: 1, init: n}
        steps: [{save: a, to: a.npy}, {print: "this is ${n}"}, {assert: n != 2}]
        cases: [{name: ../x}, {name: "..:x", params: {n: 2}}]
    """)
    result = clpipe("test", "s", "--jobs", "2").check(1, "this is 2")
    assert "this is 1" not in result.output
    saved = [each for each in files_under(clpipe.folder / "clpipe-out") if each.endswith("a.npy")]
    assert saved == ["s/p/_.._x/a.npy", "s/p/_.._x~2/a.npy"]


def test_goldens_are_written_only_on_request_and_only_when_they_differ(clpipe):
    clpipe.write("p.yaml", GOLDEN)
    golden = clpipe.folder / "g/a.npy"
    assert clpipe("test", "p.yaml").status != 0 and not golden.exists()
    clpipe("test", "p.yaml", "--update-golden").clean("created golden g/a.npy")
    first = golden.read_bytes()
    clpipe("test", "p.yaml").clean()
    clpipe("test", "p.yaml", "--update-golden", "--set", "value=1.05").clean("no golden changed")
    for command in ("test", "run"):
        clpipe(command, "p.yaml", "--update-golden", "--set", "value=2", "--set", "fine=false").check(1)
    assert golden.read_bytes() == first
    report = clpipe("run", "p.yaml", "--update-golden", "--set", "value=2", "--json").check(0).json
    assert report["goldens"] == [{"path": "g/a.npy", "change": "updated"}]
    clpipe("test", "p.yaml", "--set", "value=2").clean()
    assert [each for each in files_under(clpipe.folder) if "actual" not in each] == ["g/a.npy", "p.yaml"]


def test_cases_may_share_a_golden_only_if_they_agree(clpipe):
    clpipe.write("p.yaml", GOLDEN + "    cases: [{name: a}, {name: b}]\n")
    clpipe("test", "p.yaml", "--update-golden").clean("created golden")
    first = (clpipe.folder / "g/a.npy").read_bytes()
    clpipe.write("sub/q.yaml", GOLDEN.replace("g/a.npy", "../g/a.npy").replace("1.0", "5.0"))
    clpipe("test", ".", "--update-golden").check(
        2, "error[golden-conflict]: 'p.yaml::a' and 'sub/q.yaml' would write different data", "0 passed, 3 failed")
    assert (clpipe.folder / "g/a.npy").read_bytes() == first


def test_junit_holds_any_name_and_any_log(clpipe):
    name = "a<b>&\"c' ]]> é\t\n\x01"
    clpipe.write("s/<&\udcff>.yaml", json.dumps({
        "params": {"n": 1, "text": "]]>\x1b\ufffe<"}, "require": ["n != 3"], "constraints": ["n != 4"],
        "steps": [{"print": "${text}"}, {"assert": "n < 2"}],
        "cases": [{"name": name}, {"matrix": {"n": [2, 3, 4]}}, {"name": "x", "params": {"n": 5}, "xfail": "<why>"}],
    }))
    clpipe("test", "s", "--junit", "out/r.xml").check(2)
    suite, = ET.parse(clpipe.folder / "out/r.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "1", "1", "2"]
    assert suite.find("properties/property[@name='device.driver']").get("value")
    passed, wrong, skipped, invalid, expected = suite.findall("testcase")
    assert (passed.get("name"), passed.get("classname")) == (name.replace("\x01", "\\x01"), "s.<&\ufffd>")
    assert passed.find("system-out").text == "]]>\\x1b\\ufffe<\n"
    assert "n < 2" in wrong.find("failure").text and invalid.find("error") is not None
    assert skipped.find("skipped").get("message") == "requires `n != 3`"
    assert expected.find("skipped").get("message") == "expected failure: <why>"


def test_the_cmake_function_registers_pipelines(clpipe):
    clpipe.write("my pipelines/good.yaml", MATRIX.replace("!= 12", "!= 0"))
    clpipe.write("my pipelines/skipped.yaml", SKIPPED)
    clpipe.write("my pipelines/broken.yaml", "kernels: [")
    clpipe.write("my pipelines/other.yml", "stages: [a]")
    clpipe.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.19)
        project(user NONE)
        find_package(clpipe REQUIRED)
        enable_testing()
        clpipe_add_tests("my pipelines")
        clpipe_add_tests("my pipelines/skipped.yaml" PREFIX strict. OPTIONS --no-skip PROPERTIES LABELS slow)
    """)
    subprocess.run(["cmake", "-B", "build", f"-Dclpipe_DIR={clpipe.root}/cmake",
                    f"-DCLPIPE_EXECUTABLE={clpipe.binary}"], cwd=clpipe.folder, check=True, capture_output=True)
    subprocess.run(["ctest", "--output-junit", "r.xml"], cwd=clpipe.folder / "build", env=clpipe.env,
                   check=False, capture_output=True)
    tests = ET.parse(clpipe.folder / "build/r.xml").getroot().findall("testcase")
    assert {each.get("name"): each.get("status") for each in tests} == {
        "my pipelines/broken.yaml": "fail", "my pipelines/good.yaml": "run", "my pipelines/skipped.yaml": "notrun",
        "strict.my pipelines/skipped.yaml": "fail"}
