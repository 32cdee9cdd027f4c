"""Loops, conditions and sizes that device data decides, on a real device."""

HEAD = """
kernels:
  - code: |
      kernel void add(global int* a, uchar amount) { a[get_global_id(0)] += amount; }
buffers:
  a: {type: int, shape: 8, init: 0}
  n: {type: int, shape: 4, init: [3, 0, 9, 300]}
"""


def test_until_ends_on_device_data_and_fails_past_its_max(clpipe):
    pipeline = HEAD + """params: {limit: 4}
steps:
  - {do: [{run: add, args: [a, 3], global: 8}], until: "a[7] >= 10", max: limit}
  - {expect: a, equals: 12}
"""
    clpipe.run(pipeline).clean()
    assert clpipe.run(pipeline, "--set", "limit=3").check(1, "not ended after 3 passes").codes == ["loop-limit"]


def test_while_may_take_no_pass(clpipe):
    clpipe.run(HEAD + """steps:
  - {while: "n[1] > 0", max: 5, do: [{run: add, args: [a, 1], global: 8}]}
  - {expect: a, equals: 0}
""").clean()


def test_device_data_gives_ranges_arguments_slices_and_conditions(clpipe):
    clpipe.run(HEAD + """steps:
  - for: t in range(n[0])
    do:
      - {run: add, args: [a, "n[t]"], global: "min(n[t], 4)"}
      - {if: "a[3] == 9", fill: "a[n[0] + 2:]", with: t}
  - {expect: a, equals: [12, 12, 12, 9, 0, 2, 2, 2]}
""").clean()


def test_a_value_from_the_device_meets_the_rules_before_its_enqueue(clpipe):
    loop = HEAD + "steps:\n  - for: t in range(4)\n    do: [{run: add, %s}]\n"
    clpipe.run(loop % 'args: [a, "n[t]"], global: 8').check(2, "300 does not fit in uchar", "t=3")
    clpipe.run(loop % 'args: [a, 1], global: "n[t]"').check(2, "work-item 8", "t=2")


def test_a_device_condition_that_guards_a_step_is_no_false_alarm(clpipe):
    clpipe.run(HEAD + """steps:
  - for: t in range(1, 20)
    do: [{if: "t <= n[0]", run: add, args: [a, 1], global: t}]
  - {expect: a, equals: [3, 2, 1, 0, 0, 0, 0, 0]}
""").clean()


def test_a_false_assertion_shows_both_sides_and_ends_the_run(clpipe):
    result = clpipe.run(HEAD + """steps:
  - assert: n[0] == 3 and sum(n) < 100
  - save: a
    to: a.npy
""").check(1, "the left side is 312 and the right side is 100")
    assert result.codes == ["assertion"]
    assert not (clpipe.folder / "a.npy").exists()


def test_a_swap_that_device_data_decides_causes_no_false_alarm_and_hides_no_race(clpipe):
    pipeline = """
        order: explicit
        params: {swaps: 0}
        buffers: {a: {type: int, shape: 4, init: 0}, b: {like: a}, c: {like: a}, flag: {type: int, init: [swaps]}}
        steps:
          - {fill: a, with: 1}
          - {if: "flag[0] > 0", swap: [a, b]}
          - @"""
    clpipe.run(pipeline.replace("@", "{expect: a, equals: 1}")).clean("1 check")
    clpipe.run(pipeline.replace("@", "{fill: b, with: 2}")).clean()
    racing = pipeline.replace("@", "{copy: a, to: c}")
    clpipe.validate(racing).clean("not checked: missing events across 'swap a and b'")
    assert clpipe.run(racing).check(2).codes == ["missing-event"]


def test_an_input_whose_path_is_device_data_is_listed_as_not_checked(clpipe):
    clpipe.validate(HEAD + "steps: [{fill: a, with: {file: 'f${n[0]}.npy'}}]").clean("only a run knows its path")


def test_a_race_on_a_rectangle_of_very_many_rows_is_listed_as_not_checked(clpipe):
    pipeline = """
        order: explicit
        buffers: {a: {type: int, shape: [5000, 4], init: 0}, b: {like: a}}
        steps: [{id: first, fill: "a[:, 0:2]", with: 1}, {copy: a, to: b@}]"""
    clpipe.validate(pipeline.replace("@", "")).clean("not checked: missing events on 'a'")
    assert "not checked" not in clpipe.validate(pipeline.replace("@", ", after: first")).clean().output


def test_a_run_that_leaves_out_prints_sees_no_race_where_one_orders_two_steps(clpipe):
    clpipe.write("p.yaml", HEAD + """order: explicit
steps: [{run: add, args: [a, 1], global: "n[0]"}, {print: a}, {fill: a, with: 2}]""")
    clpipe("bench", "p.yaml", "--repeats", "1").clean()
