"""`test` and `tune` with several devices."""

import xml.etree.ElementTree as ElementTree

import pytest
from conftest import ROOT, TWO_DEVICES

CASES = """
params: {n: 1}
kernels: [{code: "kernel void put(global int* a, int n) { a[get_global_id(0)] = n; }"}]
buffers: {a: {type: int, shape: 4}}
steps: [{run: put, args: [a, n], global: 4}, {save: a, to: a.npy}, {expect: a, equals: "min(n, 3)"}]
cases: [{matrix: {n: [1, 2, 3, 4]}}]
tune: {space: {n: [0, 1, 2, 3]}}
"""
BOTH = ["--device", 0, "--device", 1]


@pytest.fixture(autouse=True)
def two_devices(clpipe):
    clpipe.env |= TWO_DEVICES
    clpipe.write("p.yaml", CASES)


def test_each_case_runs_on_each_device(clpipe):
    result = clpipe("test", "p.yaml", *BOTH, "--junit", "r.xml").check(
        1, "6 passed, 2 failed", "PASS  p.yaml::n=2 on device 1", "p.yaml::n=4 on device 0: ")
    table = [line.split() for line in result.stdout.splitlines() if line.startswith(("case ", "p.yaml::"))]
    assert table[0] == ["case", "device", "0", "device", "1"]
    assert table[3:] == [["p.yaml::n=3", "PASS", "PASS"], ["p.yaml::n=4", "FAIL", "FAIL"]]
    suites = ElementTree.parse(clpipe.folder / "r.xml").getroot()
    assert [(suite.get("name"), suite.get("failures")) for suite in suites] == [
        ("p.yaml on device 0", "1"), ("p.yaml on device 1", "1")]
    assert len({case.get("name") for case in suites.iter("testcase")}) == 8
    assert len(list(clpipe.folder.glob("clpipe-out/device-[12]/**/a.npy"))) == 8


def test_a_spread_suite_runs_each_case_once(clpipe):
    report = clpipe("test", "p.yaml", *BOTH, "--spread", "--json", "--junit", "r.xml").check(1).json
    assert [case["outcome"] for case in report["cases"]] == ["passed"] * 3 + ["failed"]
    assert {case["device"] for case in report["cases"]} == set(report["chosen_devices"]) == {"0", "1"}
    names = [case.get("name") for case in ElementTree.parse(clpipe.folder / "r.xml").iter("testcase")]
    assert names == ["n=1", "n=2", "n=3", "n=4"]


def test_a_missing_device_is_refused_even_if_no_case_would_reach_it(clpipe):
    result = clpipe("test", "p.yaml", "--device", 0, "--device", 7, "--filter", "n=1", "--spread")
    assert "PASS" not in result.check(4, "no device matches '7'").stdout


def test_a_name_applies_to_the_files_that_have_it(clpipe):
    heat = ROOT / "pipelines/heat-split.yaml"
    clpipe("test", "p.yaml", heat, "--device", "lower=7", "--set", "n=1").check(4, "PASS  p.yaml::n=1", "for 'lower'")
    clpipe("test", "p.yaml", heat, "--device", "lowest=1").check(2, "unknown-device")


def test_what_several_devices_cannot_do(clpipe):
    clpipe("test", "p.yaml", *BOTH, "--update-golden").check(2, "update on one device")
    clpipe("test", "p.yaml", "--device", 0, "--device", 0).check(2, "given twice")
    clpipe("test", "p.yaml", "--device", "a=0", "--device", "a=1").check(2, "'a' has two choices")


def test_a_search_is_shared(clpipe):
    report = clpipe("tune", "p.yaml", *BOTH, "--repeats", 2, "--json").clean().json
    assert report["best"]["parameters"]["n"] in range(4) and report["space"]["allowed"] == 4
    clpipe("tune", "p.yaml", "--device", 0, "--device", 7).check(4, "no device matches '7'")
    clpipe("tune", "p.yaml", *BOTH, env={"POCL_DEVICES": "pthread basic"}).check(2, "one search needs one model")
