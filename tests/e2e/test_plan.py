"""`clpipe plan`, and the table that `validate` prints for several profiles."""

import json
import re

from offline import offline, with_kernel

PIPELINE = with_kernel("""
typedef struct { char tag; float3 pos; } Body;
kernel void twice(global const int* src, global int* dst, int t) { *dst = 2 * *src + t; }
kernel void join(constant int* p, global const int* q, global Body* r, local int* s) { r->tag = *p + *q; }
""", """
    params: {passes: 50, file: out}
    buffers:
      now: {type: int, shape: 64, init: 1}
      next: {like: now}
      side: {type: int, shape: 8, init: 2}
      bodies: {type: Body, shape: 2}
    steps:
      - for: t in range(passes)
        do:
          - {id: step, run: twice, args: [now, next, t], cover: 50, local: 32}
          - swap: [now, next]
      - {id: aside, queue: other, run: twice, args: [side, side, 0], global: 1}
      - {id: both, run: join, args: [side, now, bodies, local(4)], global: "now[0]"}
      - {save: now, to: "${file}.npy"}""")


def plan(clpipe, *options, pipeline=PIPELINE):
    return offline(clpipe, "plan", pipeline, *options).clean()


def test_text_folds_loops_and_gives_reasons(clpipe):
    plan(clpipe).check(
        0, "for t  (line 11, 50 passes)", "#3 step: run twice  (line 13, queue ", ", 50 times)", "global: 64",
        "src = now | next", "t = 0 | 1 | 2 | ... | 49", "follows #1: reads 'now' after it is written",
        "follows #3 of an earlier pass", "global: (device data)", "local memory: 16 of 1024 bytes",
        "constant memory: 32 of 1024 bytes", "608 of 4000000 bytes", "Struct Body: 32 bytes", "15  (padding)")


def test_json(clpipe):
    document = plan(clpipe, "--json").json
    assert json.loads(plan(clpipe, "--format", "json").stdout)["steps"] == document["steps"]
    launch = document["steps"][2]["steps"][0]
    assert (launch["id"], launch["count"], launch["global"], launch["local"]) == ("step", 50, [64], [32])
    assert launch["arguments"][2] == {"name": "t", "type": "int", "value": "0", "last": "49"}
    steps = {step["id"]: step for step in document["steps"]}
    assert steps["both"]["global"] is None
    assert {(edge["from"], edge["reason"]) for edge in steps["both"]["edges"]} == {
        (launch["number"], "read-after-write"), (steps["aside"]["number"], "read-after-write")}
    assert len(steps["both"]["waits"]) == 1
    assert document["structs"][0]["fields"][1] == {"name": "pos", "type": "float3", "offset": 16, "bytes": 16}


def test_graphs_keep_names_as_text(clpipe):
    pipeline = PIPELINE + """\n  - print: 'if("a\\\\<b>]&" == "x", now[0], 1)'"""
    dot = plan(clpipe, "--format", "dot", pipeline=pipeline).stdout
    assert 'label="for t, 50 passes"' in dot and "n3 -> n3" in dot and "style=dashed" in dot
    assert not re.search(r'["<&\\]', re.sub(r'"(\\.|[^"\\])*"', "", dot))
    mermaid = plan(clpipe, "--format", "mermaid", pipeline=pipeline).stdout
    assert mermaid.startswith("flowchart TD\n") and "n3 -.->" in mermaid
    assert all(line.count('"') in (0, 2) and "<b>" not in line for line in mermaid.splitlines())


def test_a_loop_on_device_data_reads_back_after_its_body(clpipe):
    text = plan(clpipe, pipeline="""
        buffers: {flag: {type: int, shape: 1}}
        steps: [{do: [{fill: flag, with: 1}], until: "flag[0]", max: 9}]""").stdout
    assert re.search(r"(?s)until flag\[0\].*only in a run.*\| #1 fill flag.*\| #2 read flag", text), text


def test_an_invalid_pipeline_gets_no_plan(clpipe):
    result = offline(clpipe, "plan", PIPELINE, max_work_group_size=16).check(2, "group-size")
    assert result.stdout == ""


def test_a_live_plan_names_its_device(clpipe):
    clpipe.write("p.yaml", "buffers: {a: {type: int, shape: 4, init: 1}}\nsteps: [{print: a}]")
    assert clpipe("plan", "p.yaml", "--json").clean().json["device"]["type"] == "cpu"


def test_portability_table(clpipe):
    clpipe.write("p.yaml", with_kernel("kernel void k(global double* a) { *a = 1; }", """
        buffers: {a: {type: double, shape: 1}}
        steps: [{run: k, args: [a], global: 512, local: 512}]"""))
    table = clpipe("validate", "p.yaml", "--profile", "all").check(2).stdout
    rows = dict(line.split(maxsplit=1) for line in table.splitlines())
    assert rows["nvidia-h100"] == "valid"
    assert rows["amd-gfx1010"] == "invalid: group-size"
    assert rows["apple-m1"] == "invalid: missing-feature, group-size"


def test_a_plan_gives_no_count_that_device_data_decides(clpipe):
    text = plan(clpipe, pipeline="""
        buffers: {a: {type: int, shape: 1, init: 5}}
        steps:
          - set: {left: "a[0]", spare: 1}
          - swap: [left, spare]
          - {while: spare > 0, do: [{set: {spare: spare - 1}}]}
          - {if: "a[0] > 9", assert: left == 1}""").stdout
    assert "swap left and spare  (line 4)" in text, text
    assert "while spare > 0  (line 5, passes known only in a run)" in text, text
    assert "assert left == 1  (line 6, how often is known only in a run)" in text, text
