"""The schemas agree with what clpipe reads and writes."""

import json

import jsonschema
import pytest
import yaml
from conftest import ROOT

SCHEMAS = {kind: json.loads((ROOT / f"schemas/{kind}.schema.json").read_text())
           for kind in ("pipeline", "profile", "report")}

# Where each definition of the pipeline's schema stands in a pipeline; "@" is its mapping.
PLACES = {"buffer": "buffers: {a: @}", "image": "images: {a: @}", "sampler": "samplers: {a: @}",
          "program": "kernels: [@]", "case": "cases: [@]", "tune": "tune: @",
          "long_struct": "structs: {A: @}",
          "text_define": "kernels: [{code: x, defines: {A: @}}]",
          "step": "steps: [@]", "data": "buffers: {a: {init: @}}"}

PIPELINE = """
    params: {n: 4}
    kernels:
      - code: "typedef struct { int a; } S; kernel void f(global S* s, int v) { s[get_global_id(0)].a = v; }"
    buffers:
      s: {type: S, shape: n}
    images:
      m: {order: rgba, type: float, size: [2, 2]}
    steps:
      - for: t in range(2)
        do: [{run: f, args: [s, t], global: n}]
      - {expect: s, golden: s.npy}
      - {save: s, to: out.npy}
    cases:
      - {name: good}
      - {name: bad, params: {n: -1}, xfail: negative}
"""


def mappings(schema):
    """Every part of `schema` that lists keys."""
    if isinstance(schema, dict):
        if schema.get("type") and "properties" in schema:
            yield schema
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else []:
        yield from mappings(part)


def errors(schema, document):
    return [error.message for error in jsonschema.Draft7Validator(schema).iter_errors(document)]


@pytest.mark.parametrize("kind", SCHEMAS)
def test_the_files_are_what_the_command_prints(clpipe, kind):
    assert clpipe("schema", kind).clean().json == SCHEMAS[kind], f"run clpipe schema {kind} > schemas/..."
    jsonschema.Draft7Validator.check_schema(SCHEMAS[kind])
    assert [key for part in mappings(SCHEMAS[kind]) for key, value in part["properties"].items()
            if not value.get("description")] == []


def test_the_parser_knows_the_same_keys(clpipe):
    pipeline = SCHEMAS["pipeline"]
    kinds = {name: part for name, part in pipeline["definitions"].items() if "properties" in part}
    every_key = {key for part in mappings(pipeline) for key in part["properties"]}
    leading = {name: part["required"][0] for name, part in kinds.items() if "required" in part}
    for name, part in [("pipeline", pipeline), *kinds.items()]:
        family = name.split("_")[0] if name in leading else name
        # A second leading key would make it two steps, or two forms of data.
        rivals = {key for other, key in leading.items() if other.startswith(family + "_")}
        keys = sorted(every_key - rivals | set(part["properties"]))
        mapping = json.dumps({key: {} if key == "fields" else 1 for key in keys})
        found = clpipe.validate(PLACES.get(family, "@").replace("@", mapping), "--profile", "apple-m1", "--json")
        unknown = {each["message"].split("'")[1] for each in found.json["diagnostics"]
                   if each["code"] == "unknown-key"}
        assert set(keys) - unknown == set(part["properties"]), name


def test_examples_and_profiles_are_accepted(clpipe):
    for path in (ROOT / "pipelines").glob("*.yaml"):
        assert errors(SCHEMAS["pipeline"], yaml.safe_load(path.read_text())) == [], path
    for path in (ROOT / "profiles").glob("*.json"):
        assert errors(SCHEMAS["profile"], json.loads(path.read_text())) == [], path
    assert errors(SCHEMAS["profile"], clpipe("devices", "--export").json) == []


@pytest.mark.parametrize("text", ["step: []", "buffers: {a: {shpae: 1}}", "steps: [{run: f, with: 1}]",
                                  "order: loose", "buffers: {a: {init: {random: 1}}}"])
def test_mistakes_are_refused(text):
    assert errors(SCHEMAS["pipeline"], yaml.safe_load(text)) != []


def test_reports_hold_only_the_described_fields(clpipe):
    clpipe.write("p.yaml", PIPELINE)
    clpipe.write("k.cl", "kernel void f() {}")
    for line in ["run p.yaml --update-golden --timings", "run p.yaml --case bad", "run p.yaml --dry-run",
                 "validate p.yaml --profile apple-m1", "plan p.yaml", "test p.yaml", "test p.yaml --list",
                 "diff p.yaml --against-set n=4", "bench p.yaml --repeats 2", "devices", "explain",
                 "explain -52", "init k.cl", "schema", "generate man", "nonsense"]:
        report = clpipe(*line.split(), "--json").json
        assert errors(SCHEMAS["report"], report) == [], line
        assert report["status"] == "ok" or line.endswith(("bad", "nonsense")) or "bench" in line, report
        closed = json.loads(json.dumps(SCHEMAS["report"]))
        del closed["allOf"]
        closed["properties"] |= closed["definitions"].get(f"fields_of_{report['command']}", {}).get("properties", {})
        for part in mappings(closed):
            part["additionalProperties"] = False
        assert errors(closed, report) == [], line
