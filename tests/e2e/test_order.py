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
