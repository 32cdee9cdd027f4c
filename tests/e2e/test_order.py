"""Order that the steps' arguments do not show: printed output, and the variables of a program."""

import pytest

SPIN = "for (int i = 0; i < 20000000; ++i) x = x * x + 1013904223u;"


@pytest.mark.parametrize("order", ["inferred", "explicit"])
def test_output_comes_in_the_order_of_the_steps(clpipe, order):
    result = clpipe.run(f"""
        order: {order}
        kernels:
          - code: |
              kernel void slow(uint x) {{ {SPIN} printf("slow %d\\n", x != 2); }}
              kernel void quick(int x) {{ printf("quick %d\\n", x); }}
        buffers: {{a: {{type: int, init: [4, 5]}}}}
        steps:
          - {{run: slow, args: [1], global: 1}}
          - {{run: quick, args: [2], global: 1}}
          - print: some text
          - {{run: slow, args: [1], global: 1}}
          - print: a
          - {{run: slow, args: [1], global: 1}}
          - print: a[0:0]
          - {{run: quick, args: [3], global: 1}}
    """).clean()
    starts = [" ".join(line.split()[:2]) for line in result.stdout.splitlines()]
    assert starts[:8] == ["slow 1", "quick 2", "some text", "slow 1", "a =", "slow 1", "a[0:0] =", "quick 3"]


def test_plan_gives_the_reasons(clpipe):
    clpipe.write("p.yaml", """
        kernels:
          - std: CL2.0
            code: |
              global int shared;
              kernel void put(global int* a) { shared = a[0]; printf("put\\n"); }
              kernel void get(global int* b) { b[0] = shared; }
        buffers: {a: {type: int, shape: 512, init: 0}, b: {type: int, shape: 1}}
        steps:
          - {run: put, args: ["a[0:256]"], global: 1}
          - {run: get, args: [b], global: 1}
          - {fill: "a[256:]", with: 1}
          - print: all done
    """)
    steps = clpipe("plan", "p.yaml", "--profile", "amd-gfx1010", "--json").json["steps"]
    assert [[(edge["reason"], edge["resources"]) for edge in step["edges"] if edge["from"] == 2]
            for step in steps[2:]] == [[("program-variables", [])], [("same-buffer", ["a"])], [("output", [])]]


def test_one_kernel_runs_over_ranges_of_several_sizes(clpipe):
    """PoCL before 7 aborts if these launches overlap."""
    result = clpipe.run(f"""
        kernels:
          - code: |
              kernel void slow(global uint* a) {{
                uint x = get_global_id(0);
                if (x == 0) {SPIN}
                a[get_global_id(0)] = x != 2 || get_global_id(0) == 2;
              }}
        buffers: {{a: {{type: uint, shape: 4}}, b: {{type: uint, shape: 8}}, c: {{type: uint, shape: 16}}}}
        steps:
          - {{run: slow, args: [a], global: 4, local: 4}}
          - {{run: slow, args: [b], global: 8, local: 4}}
          - {{run: slow, args: [c], global: 16, local: 4}}
          - print: ${{sum(a) + sum(b) + sum(c)}}
    """, env={"POCL_MAX_PTHREAD_COUNT": "4"})
    assert result.clean().stdout.splitlines()[0] == "28"


def test_a_window_slides_over_more_slices_than_are_kept(clpipe):
    """NVIDIA's driver crashes unless sub-buffers that overlap are released newest first."""
    result = clpipe.run("""
        kernels:
          - code: "kernel void add(global int* a, global const int* b) { a[get_global_id(0)] += b[0]; }"
        buffers: {a: {type: int, shape: 3001 * 128, init: 0}, b: {type: int, shape: 256, init: i -> i // 128}}
        steps:
          - for: t in range(3000)
            do:
              - {run: add, args: ["a[128 * t:128 * t + 256]", "b[128:]"], global: 256}
          - print: ${a[0]} ${min(a[128:3000 * 128])} ${max(a)} ${a[3000 * 128]}
    """)
    assert result.clean().stdout.splitlines()[0] == "1 2 2 1"
