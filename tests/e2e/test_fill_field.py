"""`fill` of one field."""

import numpy as np
import pytest

SITES = """
structs: {Site: {count: short, pos: float3, log: "int[3]"}}
buffers:
  s: {type: Site, shape: [3, 4, 5]INIT}
"""
UNWRITTEN = SITES.replace("INIT", "")


@pytest.mark.parametrize("options", [(), ("--guard",), ("--sanitize",)])
def test_only_the_field_changes(clpipe, options):
    np.save(clpipe.folder / "counts.npy", np.arange(60, dtype="i2").reshape(3, 4, 5))
    clpipe.run(SITES.replace("INIT", ", init: 7") + """steps:
  - {fill: s.count, with: {file: counts.npy}}
  - {fill: "s[1:3, 1:3, 2:4].pos.y", with: 0.5}
  - {fill: "s[s[9].count].log[1]", with: -1}
  - {fill: s.pos.z, with: s.count}
  - {fill: "s[0].log", with: [1, 2, 3]}
  - {save: s, to: s.npy}
""", *options).clean()
    got = np.load(clpipe.folder / "s.npy")
    pos, log = np.full((3, 4, 5, 3), 7.0), np.full((60, 3), 7)
    pos[1:3, 1:3, 2:4, 1] = 0.5
    pos[..., 2] = got["count"]
    log[9, 1], log[0] = -1, [1, 2, 3]
    assert got["count"].ravel().tolist() == list(range(60))
    assert (got["pos"] == pos).all() and (got["log"].reshape(60, 3) == log).all()


def test_a_lane_of_a_large_buffer(clpipe):
    clpipe.run("""
        buffers: {v: {type: int2, shape: 200000, init: 1}}
        steps:
          - {fill: v.y, with: "i -> v[i].x + i"}
          - {fill: v.x, with: 0}
          - {expect: v, equals: "i -> int2(0, i + 1)"}
    """).clean()


@pytest.mark.parametrize("reader, message", [
    ("{expect: s.count, equals: 1}", None),
    ("{assert: 's[0].count == 1'}", None),
    ("{expect: s.pos, equals: 1}", "'s.pos' is read before anything has written it"),
    ("{save: s, to: s.npy}", "'s' is read before anything has written its field 'pos.x'"),
    ("{fill: s.pos, with: 1}, {fill: s.log, with: 1}, {expect: s, equals: 1}", None),
])
def test_the_other_fields_stay_unwritten(clpipe, reader, message):
    result = clpipe.run(UNWRITTEN + f"steps: [{{fill: s.count, with: 1}}, {reader}]")
    result.check(2, "never-written", message) if message else result.clean()


def test_the_other_fields_keep_their_poison(clpipe):
    clpipe.write("p.yaml", UNWRITTEN + "steps: [{fill: s.count, with: 1}, {assert: 's[0].log[0] > 2e9'}]")
    clpipe("test", "p.yaml").check(1, "undefined-result")


def test_the_sanitizer_sees_a_kernel_read_another_field(clpipe):
    text = """
        kernels: [{code: "kernel void f(global int* v, global int* out) { out[0] = v[LANE]; }"}]
        buffers: {v: {type: int2, shape: 2}, out: {type: int, shape: 1}}
        steps: [{fill: v.x, with: 1}, {run: f, args: [reinterpret(v), out], global: 1}]
    """
    clpipe.run(text.replace("LANE", "2"), "--sanitize").clean()
    clpipe.run(text.replace("LANE", "3"), "--sanitize").check(1, "uninitialised")


def test_under_explicit_order_only_the_same_bytes_need_an_event(clpipe):
    text = "order: explicit" + UNWRITTEN + "steps: [{fill: s.pos.x, with: 1}, {fill: s.pos.y, with: 2}]"
    clpipe.run(text).clean()
    assert clpipe.validate(text.replace("s.pos.y", "s.pos")).codes == ["missing-event"]
