"""What the first release stored still opens, whole and with the same values.

That release wrote everything in released/ but the pipelines. Never write those files again with a later build:
if a test here fails, users' files break too.
"""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from conftest import ROOT

RELEASED = ROOT / "tests/e2e/released"
REPORTS = [
    "run timed.yaml --timings", "run timed.yaml --set bump=2", "validate timed.yaml --profile profile.json",
    "validate timed.yaml --set n=33", "plan timed.yaml --profile profile.json", "test timed.yaml",
    "test timed.yaml --set bump=2", "test seeded.yaml --update-golden", "bench timed.yaml --repeats 1",
    "diff timed.yaml --against-set bump=2", "explain mismatch", "devices",
]


@pytest.fixture
def stored(clpipe):
    shutil.copytree(RELEASED, clpipe.folder, dirs_exist_ok=True)
    return clpipe


def contents(folder):
    """The bytes of a PNG file depend on the version of zlib."""
    return {path.name: np.array(Image.open(path)).tolist() if path.suffix == ".png" else path.read_bytes()
            for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["goldens", "seeded"])
def test_stored_data_is_read_and_written_as_before(stored, name):
    stored("test", f"{name}.yaml", "--no-skip").clean("1 passed")
    shutil.rmtree(stored.folder / name)
    stored("test", f"{name}.yaml", "--update-golden").check(0)
    assert contents(stored.folder / name) == contents(RELEASED / name)
    stored("test", f"{name}.yaml").clean("1 passed")


def test_each_golden_is_compared_up_to_its_last_element(stored):
    starts = {"ints": 5, "floats": 5, "halves": 2, "vectors": 1, "bodies": 1, "grey": 5, "photo": 20, "deep": 20,
              "light": 20}
    changes = "".join(f'  - {{fill: "{name}[{start}:]", with: 1}}\n' for name, start in starts.items())
    pipeline = (RELEASED / "goldens.yaml").read_text().replace("steps:\n", "steps:\n" + changes)
    count = len(list((RELEASED / "goldens").iterdir()))
    stored.run(pipeline).check(1, f"{count} of {count} checks")


def test_every_property_and_format_of_a_profile_is_read(stored):
    device = json.loads((RELEASED / "profile.json").read_text())["devices"][0]
    offline = ("--profile", "profile.json", "--strict")
    same = [f"device.{name} == {json.dumps(value)}" for name, value in device["properties"].items()]
    stored.validate(json.dumps({"constraints": same}), *offline).clean()
    stored.validate(json.dumps({"constraints": [f"not ({test})" for test in same]}), *offline).check(2)
    sizes = {"1d": [4], "2d": [4, 4], "3d": [4, 4, 4], "1d_array": [4, 4], "2d_array": [4, 4, 4]}
    images = [dict(zip(("order", "type"), name.split()), kind=kind, size=sizes[kind], access=access)
              for kind, by_access in device["image_formats"].items() for access in ("read_only", "write_only")
              for name in by_access[access]]
    assert len(images) > 100
    stored.validate(json.dumps({"images": {f"i{n}": image for n, image in enumerate(images)}}), *offline).clean()
    stored.validate("images: {i: {order: srgba, type: unorm_int8, size: [4, 4]}}", *offline).check(2, "srgba")


def test_every_time_of_a_baseline_is_compared(stored):
    """A baseline holds for one device, so this one is given the name and then the speed of another."""
    baseline = json.loads((RELEASED / "baseline.json").read_text())
    baseline["device"]["name"] = stored("run", "timed.yaml", "--json").json["device"]["name"]

    def bench(factor, *options):
        scaled = json.loads(json.dumps(baseline), object_hook=lambda fields: {
            name: value * factor if name.endswith("_seconds") else value for name, value in fields.items()})
        stored.write("scaled.json", json.dumps(scaled))
        return stored("bench", "timed.yaml", "--baseline", "scaled.json", "--repeats", 1, *options)

    bench(1e6).clean()
    assert bench(1e-6).check(1).codes == ["slower-than-baseline"] * 4
    bench(1e6, "--set", "bump=1", "--set", "n=64", "--case", "small").check(2, "n=1048576")


def test_a_tuning_log_is_replayed_and_resumed(stored):
    lines = [json.loads(line) for line in (RELEASED / "tuning.jsonl").read_text().splitlines()]
    results = [line for line in lines if "status" in line]
    assert {line["status"] for line in results} == {"ok", "wrong-result", "invalid"}
    replayed = stored("tune", "tuned.yaml", "--log", "tuning.jsonl", "--replay", "--strategy", "exhaustive", "--json")
    assert [{key: each[key] for key in each if key != "metrics"} for each in replayed.json["configurations"]] == results

    lines[0]["device"] = stored("run", "tuned.yaml", "--json").json["device"]
    stored.write("here.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert stored("tune", "tuned.yaml", "--log", "here.jsonl", "--json").check(0).json["reused"] == len(results)


def test_saved_winners_are_used(stored):
    saved = json.loads((RELEASED / "winners.json").read_text())
    device = stored("run", "tuned.yaml", "--json").json["device"]["name"]
    for winner in saved["winners"]:
        winner["device"]["name"] = device
    stored.write("here.json", json.dumps(saved))
    assert len(saved["winners"]) == 2
    for winner in saved["winners"]:
        report = stored("run", "tuned.yaml", "--tuned", "here.json", "--set", f"n={winner['problem']['n']}", "--json")
        assert report.check(0).json["parameters"] == winner["problem"] | winner["parameters"]


def fields_of(value, path=""):
    """Such as "diagnostics[].code: str", for every value in a report."""
    if isinstance(value, dict):
        return {field for name, inner in value.items() for field in fields_of(inner, f"{path}.{name}".lstrip("."))}
    if isinstance(value, list):
        return {field for inner in value for field in fields_of(inner, f"{path}[]")}
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


@pytest.mark.parametrize("command", REPORTS)
def test_a_report_keeps_its_fields(stored, command):
    shutil.rmtree(stored.folder / "seeded")
    before = json.loads((RELEASED / "report-fields.json").read_text())[command]
    assert before and set(before) - fields_of(stored(*command.split(), "--json").json) == set()
