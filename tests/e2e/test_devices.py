"""Steps on several devices: placement, transfers, and what each device is checked for."""

import json

import jsonschema
import numpy as np
import pytest
from conftest import ROOT, TWO_DEVICES, faulty

HEAD = """
devices: {left: 0, right: 1}
kernels:
  - code: |
      kernel void add(global int* a, int amount) { a[get_global_id(0)] += amount; }
      kernel void pick(global const int* src, global int* dst, int from) {
          dst[get_global_id(0)] = src[from + get_global_id(0)];
      }
      kernel void slow(global int* a, uint turns) {
          uint x = a[0];
          for (uint i = 0; i < turns; ++i) x = x * x + 1013904223u;
          a[0] += x == 2 ? 9 : 1;
      }
buffers:
  a: {type: int, shape: 1024, init: i -> i}
  b: {type: int, shape: 16, init: 0}
  c: {like: b, init: 0}
"""
BORDER = HEAD + """
steps:
  - {run: add, args: [a, 1], global: 1024}
  - {id: take, run: pick, args: [a, b, 100], global: 16, device: right}
  - {run: pick, args: [a, c, 108], global: 16, device: right}
  - {expect: b, equals: i -> 101 + i}
  - {expect: c, equals: i -> 109 + i}
"""


@pytest.fixture(autouse=True)
def two_devices(clpipe):
    clpipe.env |= TWO_DEVICES


def slices(clpipe):
    events = json.loads((clpipe.folder / "t.json").read_text())["traceEvents"]
    groups = {event["pid"]: event["args"]["name"].split(":")[0] for event in events if event["name"] == "process_name"}
    return {(groups[event["pid"]], event["name"]): event for event in events if event["ph"] == "X"}


def test_only_the_bytes_that_a_device_lacks_move(clpipe):
    report = clpipe.run(BORDER, "--json").clean().json
    assert report["moved_bytes"] == 24 * 4
    assert list(report["named_devices"]) == ["left", "right"]
    jsonschema.validate(report, json.loads((ROOT / "schemas/report.schema.json").read_text()))
    assert clpipe("test", "p.yaml", "--json").clean().json["cases"][0]["moved_bytes"] == 24 * 4


def test_the_plan_and_the_trace_show_each_transfer(clpipe):
    clpipe.run(BORDER, "--trace", "t.json").clean("device right=1: ", "96 bytes moved between devices")
    send = slices(clpipe)["right", "send a[100:116] from left"]["args"]
    assert (send["bytes"], send["reason"], send["step"]) == (64, "the argument 'src' may be read", "take")
    assert ("left", "fetch a[116:124]") in slices(clpipe)

    clpipe("plan", "p.yaml").clean("transfer a from left to right", "data: a[100:116]",
                                   "reason: the argument 'src' may be read", "device: right", "Memory on right")
    clpipe("plan", "p.yaml", "--format", "dot").clean("transfer a from left to right")
    steps = clpipe("plan", "p.yaml", "--json").clean().json["steps"]
    assert [(step["from"], step["to"], step["bytes"]) for step in steps if step["kind"] == "transfer"] == [
        (None, "left", 4096), ("left", "right", 64), (None, "right", 64), ("left", "right", 32), (None, "right", 64)]


def test_independent_work_does_not_wait_behind_a_transfer(clpipe):
    clpipe.run(HEAD + """
steps:
  - {id: warm, run: add, args: [c, 0], global: 16, device: right}
  - {assert: "c[0] == 0"}
  - {id: first, run: slow, args: [a, 500000000], global: 1}
  - {id: second, run: pick, args: [a, b, 0], global: 16, device: right}
  - {id: free, run: add, args: [c, 1], global: 16, device: right}
""", "--trace", "t.json").clean()
    found = slices(clpipe)
    assert found["right", "free"]["ts"] < found["right", "second"]["ts"]


def test_after_holds_across_devices(clpipe):
    clpipe.run(HEAD + """
steps:
  - {id: first, run: slow, args: [b, 200000000], global: 1}
  - {id: second, run: add, args: [c, 1], global: 16, device: right, after: first}
""", "--trace", "t.json").clean()
    first, second = slices(clpipe)["left", "first"], slices(clpipe)["right", "second"]
    assert second["ts"] > first["ts"] + 0.9 * first["dur"]


def test_a_group_and_a_call_pass_their_device_on(clpipe):
    clpipe.write("lib.yaml", HEAD.replace("left: 0, right: 1", "mine: gpu, left: gpu") + """
steps:
  - {id: own, run: add, args: [a, 1], global: 1024, device: mine}
  - {id: shared, run: add, args: [a, 1], global: 1024, device: left}
""")
    clpipe.run(HEAD + """
steps:
  - device: right
    do:
      - {id: inner, run: add, args: [a, 1], global: 1024}
      - {call: lib.yaml, args: {a: a}}
  - {expect: a, equals: i -> i + 3}
""", "--trace", "t.json").clean()
    assert {("right", "inner"), ("right", "lib/own"), ("left", "lib/shared")} <= set(slices(clpipe))
    clpipe.run("buffers: {x: {type: int, shape: 1024, init: 0}}\n"
               "steps: [{call: lib.yaml, args: {a: x}}, {expect: x, equals: 2}]").clean()


def test_host_functions_fields_and_reductions_see_the_data_of_both(clpipe):
    clpipe.run("""
        devices: {left: 0, right: 1}
        structs: {P: {x: float3, n: char}}
        kernels:
          - code: |
              #include "clpipe/structs.h"
              kernel void count(global P* p) { p[get_global_id(0)].n += 1; }
        host:
          - code: |
              #include "clpipe/structs.h"
              void twice(P* p, int n) { for (int i = 0; i < n; i += 2) p[i].n *= 2; }
        buffers: {p: {type: P, shape: 5000, init: {fields: {x: 3, n: 1}}}}
        steps:
          - {run: count, args: [p], global: 5000, device: [left, right]}
          - {assert: sum(p.n) == 10000}
          - {run: twice, args: [p, 5000]}
          - {run: count, args: [p], global: 5000, device: [right, left]}
          - {fill: p.x, with: 7}
          - {run: count, args: [p], global: 5000, device: [left, right]}
          - {expect: p.n, equals: i -> 6 - 2 * (i % 2)}
          - {expect: p.x, equals: 7}
    """).clean()


@pytest.mark.parametrize("option", ["--guard", "--check-nan", "--serial", "--specialize", "--sanitize", "--timings"])
def test_every_way_to_run_gives_the_same(clpipe, option):
    clpipe.run(BORDER, option, "--dump", "a").clean("passed: 2 checks")
    np.testing.assert_array_equal(np.load(clpipe.folder / "a.npy"), np.arange(1024) + 1)


def test_guard_bands_are_on_every_device(clpipe):
    clpipe.run(HEAD + "steps: [{run: add, args: [b, 1], global: 17, device: right, allow: out-of-bounds}]",
               "--guard").check(1, "buffer-overrun", "b[16]")


def test_diff_compares_a_split_with_one_device(clpipe):
    clpipe("diff", ROOT / "pipelines/heat-split.yaml", "--set", "passes=3", "--device", "lower=1", "--against-set",
           "upper_share=0").clean("no difference")


def test_choices_on_the_command_line(clpipe):
    clpipe.run(BORDER, "--device", "right=7").check(4, "no device matches '7' for 'right'")
    clpipe.run(BORDER.replace("right: 1", "right: 7")).check(4, "p.yaml:1:27")
    clpipe("run", "p.yaml", "--device", "0").clean()
    clpipe("run", "p.yaml", "--device", "9", "--device", "left=0", "--device", "right=1").clean()
    clpipe("run", "p.yaml", "--device", "rihgt=0").check(2, "unknown-device", "did you mean 'right'")
    clpipe("run", "p.yaml", "--device", "0", "--device", "1").check(2, "give one device")
    clpipe("validate", "p.yaml", "--profile", "left=nvidia-h100").check(2, "'right' has no profile")
    clpipe("validate", "p.yaml", "--profile", "left=nvidia-h100", "--profile", "right=all").check(0, "right=")


@pytest.mark.parametrize("device, phrase", [
    ("rigth", "did you mean 'right'"), ("[left, left]", "has 'left' twice"), ("[]", "is empty"),
    ("{left, right}", "has no weight"),
    ("{left: 0, right: 0}", "every device has a weight of 0"), ("{left: -1}", "a weight of -1")])
def test_a_wrong_device_is_refused_at_its_step(clpipe, device, phrase):
    clpipe.validate(HEAD + f"steps: [{{run: add, args: [a, 1], global: 4, device: {device}}}]").check(
        2, phrase, "p.yaml:17:")


SMALL = ["--profile", "left=nvidia-h100", "--profile", "right=opencl-1.2-embedded"]


def test_each_step_is_checked_for_its_own_device(clpipe):
    pipeline = """
        devices: {left: 0, right: 1}
        kernels:
          - code: "kernel void wide(global double* d) { d[get_global_id(0)] = 1; }"
          - code: "kernel void narrow(global int* a) { a[get_global_id(0)] = 1; }"
        buffers: {d: {type: double, shape: 1 << 24}, a: {type: int, shape: 8}}
        steps:
          - {run: wide, args: [d], global: 64, local: min(64, device.max_work_group_size), device: WIDE}
          - {run: narrow, args: [a], global: 8, local: min(8, device.max_work_group_size), device: right}
    """.replace("min(64, device.max_work_group_size)", '"min(64, device.max_work_group_size)"').replace(
        "min(8, device.max_work_group_size)", '"min(8, device.max_work_group_size)"')
    clpipe.validate(pipeline.replace("WIDE", "left"), *SMALL).clean()
    clpipe.validate(pipeline.replace("WIDE", "right"), *SMALL).check(2, "allocation-size", "cl_khr_fp64", "'right' (")


def test_a_struct_that_another_device_lays_out_differently_is_refused(clpipe):
    clpipe.validate("""
        devices: {left: 0, right: 1}
        kernels:
          - code: |
              #ifdef cl_khr_fp64
              typedef struct { double x; } Point;
              #else
              typedef struct { float x; } Point;
              #endif
              kernel void zero(global Point* p) { p[get_global_id(0)].x = 0; }
        buffers: {p: {type: Point, shape: 8}}
        steps: [{run: zero, args: [p], global: 8, device: [left, right]}]
    """, *SMALL).check(2, "struct-layout", "that is how 'right' (")


def test_a_requirement_holds_for_every_device(clpipe):
    clpipe.write("p.yaml", BORDER + "require: device.max_work_group_size >= 64\n")
    clpipe("plan", "p.yaml", *SMALL).check(77, "skipped: 'right' (")


def test_program_variables_cannot_be_on_two_devices(clpipe):
    clpipe.validate("""
        devices: {left: 0, right: 1}
        kernels:
          - std: CL3.0
            code: |
              global int kept;
              kernel void put() { kept = 1; }
              kernel void get(global int* a) { a[0] = kept; }
        buffers: {a: {type: int, shape: 1}}
        steps: [{run: put, global: 1}, {run: get, args: [a], global: 1, device: right}]
    """, "--profile", "nvidia-h100").check(2, "unsafe-split", "'get' uses them on 'right'")


def test_a_driver_error_names_the_step_and_the_device(clpipe):
    clpipe.run(BORDER, env=faulty(FAULT_CALL="clEnqueueNDRangeKernel:2")).check(3, "step 'take' on 'right' (")


def test_a_device_that_is_no_longer_available_is_named(clpipe):
    unavailable = faulty(FAULT_CALL="clEnqueueNDRangeKernel:1", FAULT_LIMIT="0x1027:0")
    clpipe.run(BORDER, env=unavailable).check(3, "error[device-lost]: the device 'left' (", "was lost at step")


def test_a_timeout_names_the_device(clpipe):
    endless = "steps: [{for: t in range(1000), do: {run: slow, args: [b, 4000000000], global: 1, device: right}}]"
    clpipe.run("timeout: 1" + HEAD + endless).check(3, "with step 'run slow' in flight on 'right'")
