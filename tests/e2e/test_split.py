"""One launch over several devices: its ids, its refusals, and buffers that fit on no one device."""

import os
import random

import pytest
from conftest import ROOT, TWO_DEVICES, faulty


@pytest.fixture(autouse=True)
def two_devices(clpipe):
    clpipe.env |= TWO_DEVICES


def split(code, buffers, steps):
    lines = "".join(f"      {line}\n" for line in code.splitlines())
    return f"devices: {{left: 0, right: 1}}\nkernels:\n  - code: |\n{lines}buffers: {buffers}\nsteps: {steps}\n"


def test_the_heat_plate_moves_one_row_each_way(clpipe):
    heat = ROOT / "pipelines/heat-split.yaml"
    result = clpipe("run", heat, "--device", "lower=1", "--set", "upper_share=3", "--json")
    assert result.clean().json["moved_bytes"] == 199 * 2 * 128 * 4
    clpipe("plan", heat, "--set", "upper_share=3").clean("upper 0:72, lower 72:96")


ASKS = ("get_global_id(D) + 100 * get_group_id(D) + 1000 * get_num_groups(D) + 10000 * get_global_size(D) + "
        "1000000 * get_global_offset(D) + 10000000 * get_local_id(D)")
WAYS = {
    "itself": f"#define ASK(D) ({ASKS})",
    "a function": f"size_t ASK(uint D) {{ return {ASKS}; }}",
    "an alias": f"#define size_of get_global_size\n#define ASK(D) ({ASKS.replace('get_global_size', 'size_of')})",
}


@pytest.mark.parametrize("way", WAYS)
def test_ids_and_sizes_are_those_of_the_whole_launch(clpipe, way):
    """The barrier has to work too, in the groups that are not another part's."""
    code = WAYS[way] + """
kernel void note(global ulong* out);
kernel void note(global ulong* out) {
    local ulong seen[2][2];
    size_t x = get_global_id(0), y = get_global_id(2) - 5;
    seen[get_local_id(2)][x] = x == 0 ? ASK(2) : ASK(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[2 * y + x] = seen[get_local_id(2)][1 - x];
}"""
    wanted = "(y, x) -> x * (y + 5 + 100 * (y // 2) + 5107000 + 10000000 * (y % 2) + 40000) + (1 - x) * 10021001"
    steps = ("[{run: note, args: [out], global: [2, 1, 14], local: [2, 1, 2], offset: [0, 0, 5], "
             f'device: [left, right]}}, {{expect: out, equals: "{wanted}"}}]')
    clpipe.run(split(code, "{out: {type: ulong, shape: [14, 2]}}", steps)).clean("passed: 1 check")


def test_a_grid_stride_loop_and_a_transpose_are_split(clpipe):
    code = """kernel void stride(global int* a, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) a[i] += i;
}
kernel void turn(global const int* src, global int* dst) {
    dst[get_global_id(0) * 40 + get_global_id(1)] = src[get_global_id(1) * 300 + get_global_id(0)];
}"""
    clpipe.run(split(code, "{a: {type: int, shape: 12000, init: 1}, t: {type: int, shape: [300, 40]}}", """
  - {run: stride, args: [a, 12000], global: 70, device: [left, right]}
  - {run: turn, args: [a, t], global: [300, 40], device: [left, right]}
  - {expect: t, equals: "(x, y) -> 300 * y + x + 1"}""")).clean("passed: 1 check")


def test_fewer_groups_than_devices(clpipe):
    clpipe.run(split("kernel void one(global int* a) { a[get_global_id(0)] = get_num_groups(0); }",
                     "{a: {type: int, shape: 8}}",
                     "[{run: one, args: [a], global: 8, local: 8, device: [left, right]}, "
                     "{expect: a, equals: 1}]")).clean()


REFUSED = {
    "a[0] = 1;": ["may both write a[0:1]", "'a' may be written here"],
    "atomic_inc(a + b[i]);": ["may both write a[0:64]", "the ids and the arguments do not settle"],
    "a[i] = a[min(i + 1, 63)];": ["on 'left' may read a[32:33], which its part on 'right' may write", "second buffer"],
    "a[i] = 1; if (i < 0) goto end; end:;": ["the kernel cannot be followed"],
    "a[i] = get_local_id(0);": ["missing-local", "depends on its work-groups"],
}


@pytest.mark.parametrize("body", REFUSED)
def test_a_split_that_is_not_proved_safe_is_refused(clpipe, body):
    pipeline = split(f"kernel void k(global int* a, global const int* b) {{ int i = get_global_id(0); {body} }}",
                     "{a: {type: int, shape: 64, init: 0}, b: {like: a, init: 0}}",
                     "[{run: k, args: [a, b], global: 64, device: [left, right], allow: [unsafe-split, data-race]}]")
    clpipe.run(pipeline).check(2, *REFUSED[body])
    clpipe.validate(pipeline.replace("[left, right]", "right")).check(0)


def test_two_names_for_one_buffer_are_compared(clpipe):
    code = "kernel void k(global int* to, global const int* from) { int i = get_global_id(0); to[i] = from[63 - i]; }"
    clpipe.run(split(code, "{a: {type: int, shape: 64, init: 0}}",
                     "[{run: k, args: [a, a], global: 64, device: [left, right]}]")).check(2, "unsafe-split", "'from'")


@pytest.mark.parametrize("stride, status", [(1, 0), (0, 2)])
def test_a_split_that_depends_on_device_data_is_judged_by_the_run(clpipe, stride, status):
    clpipe.validate(split("kernel void k(global int* a, int stride) { a[get_global_id(0) * stride] = 1; }",
                          f"{{a: {{type: int, shape: 64}}, n: {{type: int, shape: 1, init: i -> {stride}}}}}",
                          '[{run: k, args: [a, "n[0]"], global: 64, device: [left, right]}]')).clean(
        "whether 'run k' on line 6 can be split")
    clpipe("run", "p.yaml").check(status, *["unsafe-split"] * (status // 2))


def test_a_kernel_that_a_macro_makes_is_refused_only_if_it_has_to_be_adapted(clpipe):
    pipeline = split("#define MAKE(name) kernel void name(global int* a) { a[get_global_id(0)] = VALUE; }\nMAKE(k)",
                     "{a: {type: int, shape: 64}}", "[{run: k, args: [a], global: 64, device: [left, right]}]")
    clpipe.run(pipeline.replace("VALUE", "1")).clean()
    clpipe.run(pipeline.replace("VALUE", "get_global_size(0)")).check(2, "'k' cannot be split: a macro")


# A device takes 10,000 bytes in one allocation, and each buffer has 16,384.
SMALL_DEVICES = faulty(FAULT_LIMIT="0x1010:10000")
LARGE = split("""kernel void lower(global const int* const src, global int dst[]) {
    int c = get_global_id(0), r = get_global_id(1);
    dst[r * 64 + c] = src[max(r - 1, 0) * 64 + c] + (r == 0);
}
kernel void add(global int* a) { a[get_global_id(0)] += 1; }""",
              '{now: {type: int, shape: [64, 64], init: "(r, c) -> c"}, next: {like: now}}', """
  - for: t in range(20)
    do:
      - {run: lower, args: [now, next], global: [64, 64], local: [16, 4], device: [left, right]}
      - {swap: [now, next]}
      - {run: lower, args: [now, next], global: [64, 64], local: [16, 4], device: [left, right]}
      - {copy: next, to: now}
  - {run: add, args: ["now[1024:3072]"], global: 2048, device: [left, right]}
  - {expect: now, equals: "(r, c) -> c + max(40 - r, 0) + (r >= 16 and r < 48)"}
  - {expect: "now[50:, 3]", equals: 3}
  - {assert: max(now) == 103}""")


@pytest.mark.parametrize("command", [["run"], ["run", "--guard"], ["test"]])
def test_a_buffer_that_is_only_split_need_not_fit_on_one_device(clpipe, command):
    clpipe.write("p.yaml", LARGE)
    clpipe(*command, "p.yaml", env=SMALL_DEVICES).clean("passed")


def test_the_plan_shows_the_windows(clpipe):
    clpipe.write("p.yaml", LARGE)
    clpipe("plan", "p.yaml", env=SMALL_DEVICES).clean("now[0:2048] ", "now[1984:4096] ", "8448 of 10000 bytes")


def test_a_window_that_is_too_large_or_a_step_that_needs_the_whole_is_refused(clpipe):
    clpipe.run(LARGE, env=faulty(FAULT_LIMIT="0x1010:8200")).check(2, "'now[1984:4096]' is 8448 bytes, but 'right'")
    clpipe.run(LARGE + "  - {run: add, args: [now], global: 4096}", env=SMALL_DEVICES).check(
        2, "allocation-size", "this step needs all of it there")


def test_a_part_outside_its_window_stops_the_run(clpipe):
    """The dry run sees only two passes of a loop that depends on device data."""
    clpipe.run(split("kernel void add(global int* a, int by) { a[get_global_id(0) + by] += 1; }",
                     "{a: {type: int, shape: 4096, init: 0}}", """
  - {set: {by: 0}}
  - while: a[0] >= 0
    max: 20
    do:
      - {run: add, args: [a, by], global: 256, device: [left, right]}
      - {set: {by: by + 128}}"""), env=SMALL_DEVICES).check(2, "allocation-size")


@pytest.mark.parametrize("wrap", ["(i + 64) % 64", "i & 63", "i < 0 ? 63 : i > 63 ? 0 : i"])
def test_a_periodic_stencil_moves_only_its_borders(clpipe, wrap):
    code = f"""int wrap(int i) {{ return {wrap}; }}
kernel void sum(global const int* src, global int* dst) {{
    int x = get_global_id(0), y = get_global_id(1), total = 0;
    for (int dy = -1; dy <= 1; ++dy)
        for (int dx = -1; dx <= 1; ++dx) total += src[wrap(y + dy) * 64 + wrap(x + dx)];
    dst[y * 64 + x] = total;
}}"""
    result = clpipe.run(split(code, "{a: {type: int, shape: [64, 64], init: 1}, b: {like: a}}", """
  - for: t in range(5)
    do: [{run: sum, args: [a, b], global: [64, 64], device: [left, right]}, {swap: [a, b]}]
  - {expect: a, equals: 9 ** 5}"""), "--json")
    assert result.clean().json["moved_bytes"] == 4 * 4 * 64 * 4


def random_index(rng, depth):
    """C for a small number that may be negative, with nothing undefined in it."""
    if depth == 0:
        return rng.choice(["x", "y", "y", "k", "(int)get_group_id(1)", "(int)get_local_id(1)", str(rng.randrange(9))])
    a, b, n = random_index(rng, depth - 1), random_index(rng, depth - 1), rng.choice([3, 8, 16, 32])
    return rng.choice([f"({a} + {b})", f"({a} - {b})", f"({a} * 2)", f"(({a} + {n}) % {n})", f"({a} % {n})",
                       f"({a} & {n - 1})", f"({a} / {n})", f"min({a}, {b})", f"max({a}, {b})",
                       f"({a} < {n} ? {b} : y)", f"(int)((uint){a} % {n}u)"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLPIPE_RANDOM_SEEDS", 10)) // 20 + 1))
def test_a_part_gets_all_that_it_reads_at_random_indices(clpipe, seed):
    """Each element holds its own index, and before that the devices have only the last step's data."""
    rng, count = random.Random(seed), 12
    code = "".join(f"""kernel void k{i}(global const int* src, global int* dst) {{
    int x = get_global_id(0), y = get_global_id(1), wrong = 0;
    for (int k = -1; k < 2; ++k) {{
        int at = 2048 + 8 * {random_index(rng, rng.choice([1, 2, 3]))} + x;
        wrong += src[at] != at + {i};
    }}
    dst[y * 4 + x] = wrong;
}}\n""" for i in range(count))
    steps = "".join(f"""
  - {{fill: src, with: j -> j + {i}}}
  - {{run: k{i}, args: [src, dst], global: [4, 32], local: [4, 4], device: {{left: {rng.randrange(1, 4)}, right: 2}}}}
  - {{expect: dst, equals: 0}}""" for i in range(count))
    clpipe.run(split(code, "{src: {type: int, shape: 8192}, dst: {type: int, shape: 128}}", steps)).clean("12 checks")
