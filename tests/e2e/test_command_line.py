"""The command line, `run`, `validate` and `devices`."""

import json
import re
import subprocess

import pytest

INCREMENT = """
    params: {n: 8, wg: 4, want: 2}
    kernels:
      - code: |
          kernel void inc(global int* a) { a[get_global_id(0)] += 1; }
    buffers:
      a: {type: int, shape: n, init: 0}
    steps:
      - {id: first, run: inc, args: [a], global: n, local: wg}
      - {id: second, run: inc, args: [a], global: n}
      - {expect: a, equals: want}
"""


@pytest.fixture
def no_driver(tmp_path):
    (tmp_path / "no-vendors").mkdir()
    return {"OCL_ICD_VENDORS": str(tmp_path / "no-vendors"), "OCL_ICD_FILENAMES": ""}


def commands(clpipe):
    return re.findall(r"(?m)^  ([a-z]+) ", clpipe("--help").stdout.split("Subcommands:")[1].split("Example")[0])


def test_version_and_every_help_give_an_example(clpipe):
    assert re.fullmatch(r"clpipe \d+\.\d+\.\d+\n", clpipe("--version").clean().stdout)
    assert {"run", "validate", "test", "devices"} <= set(commands(clpipe))
    for command in commands(clpipe):
        assert f"clpipe {command}" in clpipe(command, "--help").clean().stdout.split("Example")[1]


def test_the_manual_has_every_command_and_option(clpipe):
    manual = "".join(page.read_text() for page in (clpipe.root / "docs").glob("*.md"))
    for command in commands(clpipe):
        assert f"| [`{command}`](" in (clpipe.root / "docs/commands.md").read_text()
        for option in re.findall(r"(?m)^  (?:-\w,)?(--[a-z-]+)", clpipe(command, "--help").stdout):
            assert re.search(rf"{option}(?![a-z-])", manual), option


@pytest.mark.parametrize("arguments, phrase", [
    ([], "no command was given"),
    (["valdate", "p.yaml"], "did you mean 'validate'?"),
    (["p.yaml"], "did you mean `clpipe run p.yaml`?"),
    (["run", "--devcie", "cpu", "p.yaml"], "did you mean '--device'?"),
    (["run", "p.yaml", "--update"], "did you mean '--update-golden'?"),
    (["run", "p.yaml", "--junit=a.xml"], "--junit goes after `test`"),
    (["run", "p.yaml", "--set", "a=1", "--set", "b=1", "--out", "a", "--out", "b"], "--out is given more than once"),
    (["run"], "FILE is required"),
    (["run", "p.yaml", "--set", "n=1", "wg=1"], "each NAME=VALUE needs its own --set"),
    (["run", "p.yaml", "--timeout", "0"], "'0' is not a number above 0"),
    (["run", "p.yaml", "--timeout", "nan"], "'nan' is not a number above 0"),
    (["run", "p.yaml", "--profile", "all"], "--profile requires --dry-run"),
    (["test", ".", "--jobs", "-2"], "'-2' is not a number above 0"),
])
def test_a_bad_command_line_is_explained_in_text_and_json(clpipe, arguments, phrase):
    assert clpipe(*arguments).check(2, phrase).codes == ["bad-option"]
    report = clpipe(*arguments, "--json").check(2).json
    assert (report["report_version"], report["status"], report["exit_code"]) == (1, "invalid", 2)
    assert [each["code"] for each in report["diagnostics"]] == ["bad-option"]


def test_run_names_its_device_and_reports_as_json(clpipe):
    clpipe.write("p.yaml", INCREMENT)
    result = clpipe("run", "--set", "n=16", "p.yaml", "--json").clean("passed: 1 check, 2 launches")
    report = result.json
    assert f"device: {report['device']['name']}" in result.stderr
    assert report["device"]["driver"]
    assert report["parameters"] == {"n": 16, "wg": 4, "want": 2}
    assert (report["status"], report["launches"], report["checks"]) == ("ok", 2, 1)


def test_json_survives_bytes_that_are_not_utf8(clpipe):
    report = clpipe("run", "caf\udce9.yaml", "--json").check(2).json
    assert "caf\ufffd.yaml" in report["diagnostics"][0]["message"]


def test_printf_never_corrupts_json(clpipe):
    pipeline = """
        kernels:
          - code: |
              kernel void say(global int* a) { printf("} from the kernel %d\\n", a[0]); a[0] = 8; }
        buffers:
          a: {type: int, shape: 1, init: 7}
        steps:
          - {run: say, args: [a], global: 1}
          - print: a[0] * 100
    """
    text = clpipe.run(pipeline).clean().stdout
    assert text.startswith("} from the kernel 7\n") and "800" in text
    assert clpipe.run(pipeline, "--json").json["output"] == text
    assert clpipe("test", "p.yaml", "--json").json["cases"][0]["output"] == text


def test_a_failure_that_the_dry_run_predicts_is_reported_once(clpipe):
    assert len(clpipe.run("steps: [{assert: 1 == 2}]").check(1).codes) == 1


def test_a_case_is_picked_by_name(clpipe):
    pipeline = INCREMENT + "    cases: [{name: wrong, params: {want: 3}}]\n"
    clpipe.run(pipeline).clean()
    clpipe.run(pipeline, "--case", "wrong").check(1, "failed: 1 of 1 check")
    clpipe.run(pipeline, "--case", "wrong", "--set", "want=2").clean()
    clpipe.run(pipeline, "--case", "wrnog").check(
        2, "error[unknown-case]: 'p.yaml' has no case named 'wrnog'", "did you mean 'wrong'?")


def test_stop_after_and_dump_reach_an_intermediate_result(clpipe):
    clpipe.run(INCREMENT, "--stop-after", "first", "--dump", "a", "--out", "o").clean("saved o/a.npy")
    assert (clpipe.folder / "o/a.npy").read_bytes()[-32:] == (1).to_bytes(4, "little") * 8
    clpipe.run(INCREMENT, "--stop-after", "frist").check(2, "did you mean 'first'?")
    clpipe.run(INCREMENT, "--dump", "b").check(2, "no buffer or image named 'b'")


def test_the_option_wins_over_the_variable_and_neither_falls_back(clpipe):
    clpipe.run(INCREMENT, env={"CLPIPE_DEVICE": "absent"}).check(4, "absent")
    clpipe.run(INCREMENT, "--device", "cpu", env={"CLPIPE_DEVICE": "absent"}).clean()


@pytest.mark.parametrize("command", ["run", "validate", "test"])
def test_errors_of_form_need_no_driver(clpipe, no_driver, command):
    clpipe.write("good.yaml", INCREMENT)
    clpipe(command, "good.yaml", env=no_driver).check(4, "pocl-opencl-icd")
    clpipe.write("key.yaml", INCREMENT.replace("shape", "shpae"))
    clpipe(command, "key.yaml", env=no_driver).check(2, "key.yaml:6", "'shape'")
    clpipe.write("syntax.yaml", "steps: [")
    clpipe(command, "syntax.yaml", env=no_driver).check(2, "syntax.yaml:")


def test_kernel_errors_come_in_the_same_pass_as_others(clpipe):
    broken = INCREMENT.replace("+= 1", "+= absent").replace("equals: want", "equals: wnat")
    clpipe.run(broken).check(2, "p.yaml:4", "absent", "p.yaml:10", "wnat")


def test_validate_gives_one_diagnostic_for_a_cause_in_many_cases(clpipe, no_driver):
    pipeline = INCREMENT + "    cases: [{matrix: {n: [8, 9, 10]}}]\n"
    for command in (["validate"], ["run", "--dry-run"]):
        clpipe.write("p.yaml", pipeline)
        result = clpipe(*command, "p.yaml", "--profile", "nvidia-h100", env=no_driver)
        assert len(result.check(2, "in cases 'n=9' and 'n=10'", "p.yaml: invalid on nvidia-h100").codes) == 1
    clpipe.validate(pipeline, "--profile", "nvidia-h100", "--case", "n=8", env=no_driver).clean("p.yaml: valid")


def test_validate_lets_an_xfail_case_be_invalid(clpipe):
    pipeline = INCREMENT + "    cases: [{name: a}, {name: empty, params: {n: 0}, xfail: too small}]\n"
    clpipe.validate(pipeline).clean("1 invalid as `xfail` expects")


def test_validate_judges_each_file_on_each_profile(clpipe, no_driver):
    clpipe.write("good.yaml", INCREMENT)
    clpipe.write("skipped.yaml", "require: [1 == 2]\nsteps: [{print: 1}]")
    options = ["--profile", "nvidia-h100", "--set", "wg=1"]
    clpipe("validate", "skipped.yaml", "--profile", "all", env=no_driver).check(77)
    clpipe("validate", "good.yaml", *options, env=no_driver).clean()
    report = clpipe("validate", "good.yaml", "absent.yaml", "skipped.yaml", "--json", "--profile", "nvidia-h100",
                    "--profile", "nvidia-h100", env=no_driver).check(2).json
    assert [each["status"] for each in report["results"]] == ["ok", "invalid", "skipped"]


def test_validate_searches_folders_and_folds_a_cause_over_profiles(clpipe):
    clpipe.write("s/p.yaml", INCREMENT)
    clpipe.write("s/ci.yml", "stages: [a]")
    result = clpipe("validate", "s", "--set", "n=2048", "--set", "wg=2048",
                    "--profile", "nvidia-h100", "--profile", "apple-m1")
    result.check(2, "nvidia-h100 allows 1024", "apple-m1 allows 256", "ignoring s/ci.yml")
    assert result.codes == ["group-size"]


def test_strict_fails_on_a_warning_unless_it_is_allowed(clpipe):
    pipeline = """
        kernels:
          - code: "kernel void k(local char* a) { a[0] = 1; }"
        steps:
          - {run: k, args: [local(device.local_mem_size)], global: 1, local: 1}
    """
    options = ["--profile", "nvidia-h100"]
    code, = clpipe.validate(pipeline, *options).check(0, "1 warning").codes
    clpipe.validate(pipeline, *options, "--strict").check(2, "--strict refuses")
    clpipe.validate(pipeline, *options, "--strict", "--allow", code).clean()


def test_github_annotations_are_automatic_and_can_be_switched(clpipe):
    clpipe.write("sub/p.yaml", INCREMENT)
    github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(clpipe.folder)}
    wrong = ["test", clpipe.folder / "sub", "--set", "want=3"]
    clpipe(*wrong, env=github).check(1, "\n::error file=sub/p.yaml,line=10,")
    assert "::error" not in clpipe(*wrong, "--annotations", "none", env=github).output
    result = clpipe("validate", "sub/p.yaml", "--set", "n=9", "--annotations", "github", "--json")
    assert result.check(2, "::error file=sub/p.yaml,line=8,").json["status"] == "invalid"


def test_an_exported_device_is_a_profile(clpipe, no_driver):
    listing = clpipe("devices", "--json").clean().json
    name = listing["devices"][listing["default_device"]]["name"]
    clpipe("devices").clean(f"{name} (cpu), the default")
    exported = clpipe("devices", "--export").clean().stdout
    assert [each["name"] for each in json.loads(exported)["devices"]] == [name]
    clpipe.write("mine.json", exported)
    clpipe.validate(INCREMENT, "--profile", "mine.json", env=no_driver).clean("valid on")
    assert clpipe("devices", "--json", env=no_driver).check(4).json["status"] == "no-device"


def test_a_full_standard_output_is_a_broken_run(clpipe):
    with open("/dev/full", "w") as full:
        done = subprocess.run([clpipe.binary, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 3 and "cannot write to standard output" in done.stderr
