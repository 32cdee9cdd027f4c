"""`else`, `break` and `on_max`, on the host's values and on device data."""

import json
import random

import pytest

BUFFERS = """
buffers:
  flag: {type: int, shape: 1, init: 3}
  a: {type: int, shape: 4, init: 0}
"""
OFFLINE = ("--profile", "apple-m1")


def test_else_runs_when_the_condition_was_false(clpipe):
    """The condition is tested once, although the first branch changes it."""
    clpipe.run(BUFFERS + """steps:
  - for: t in range(3)
    do:
      - fill: flag
        with: 0
        if: flag[0] == 3
        else: {print: "second ${t}", if: t == 1, else: [{print: "third ${t}"}]}
""").clean("second 1\nthird 2\n")


def test_the_branch_that_the_params_turn_off_is_not_checked(clpipe):
    text = "params: {on: true}" + BUFFERS + "steps: [{if: on, print: 1, else: {run: absent, global: 1}}]"
    clpipe.validate(text, *OFFLINE).clean()
    clpipe.validate(text, *OFFLINE, "--set", "on=false").check(2, "'absent'")


def test_under_explicit_order_the_branches_share_an_event_and_do_not_race(clpipe):
    text = "order: explicit" + BUFFERS + """steps:
  - {id: first, fill: a, with: 1}
  - {id: either, after: first, if: "flag[0] == 0", fill: a, with: 2, else: {fill: a, with: 3}}
  - {fill: "a[0]", with: 4, after: either}
  - {expect: a, equals: [4, 3, 3, 3]}
"""
    clpipe.run(text).clean()
    assert clpipe.validate(text.replace("after: either", "after: first"), *OFFLINE).codes == ["missing-event"]


@pytest.mark.parametrize("leave", [
    '{break: "t > flag[0]"}', '{if: "t > flag[0]", do: [{break: true}, {print: 1 // 0}]}'])
def test_a_break_on_device_data_keeps_later_passes_from_false_alarms(clpipe, leave):
    text = BUFFERS + f"""steps:
  - for: t in range(100)
    do: [{leave}, {{fill: "a[t]", with: t}}, {{assert: t < 4}}]
  - {{expect: a, equals: [0, 1, 2, 3]}}
  - assert: t == 4
"""
    clpipe.run(text).clean()
    # What the dry run could not know, the run checks.
    clpipe.run(text.replace("init: 3", "init: 4")).check(2, "slice-bounds", "at t=4")
    # The steps below the loop are certain again.
    clpipe.validate(text + "  - assert: 1 > 2\n", *OFFLINE).check(0, "a run will fail here")


def test_a_break_on_the_host_is_followed_exactly(clpipe):
    text = BUFFERS + 'steps: [{for: t in range(100), do: [{break: t == 4}, {fill: "a[t]", with: t}]}]'
    clpipe.validate(text, *OFFLINE).clean()
    clpipe("plan", "p.yaml", *OFFLINE).clean("5 passes", "break if t == 4", "4 times")
    clpipe.validate(text.replace("== 4", "== 5"), *OFFLINE).check(2, "slice-bounds", "at t=4")


def test_on_max_ends_the_loop_with_no_further_test(clpipe):
    text = BUFFERS + """steps:
  - set: {i: 0}
  - {while: "a[i] == 0", do: {set: {i: i + 1}}, max: 4, on_max: continue}
  - assert: i == 4
"""
    clpipe.run(text).clean()
    clpipe.run(text.replace("max: 4, on_max: continue", "max: 3, on_max: fail")).check(1, "loop-limit")


def test_plan_shows_both_branches(clpipe):
    clpipe.write("p.yaml", BUFFERS + 'steps: [{if: "flag[0] > 0", fill: a, with: 1, else: {fill: a, with: 2}}]')
    clpipe("plan", "p.yaml", *OFFLINE).clean("if flag[0] > 0", "read flag", "with: 1", "else", "with: 2")


@pytest.mark.parametrize("step, code", [
    ("{do: {break: true}}", "break-outside-loop"),
    ("{for: t in range(2), if: false, do: [], else: {break: true}}", "break-outside-loop"),
    ("{for: t in range(2), do: {break: a}}", "wrong-type"),
    ("{print: 1, else: {print: 2}}", "missing-key"),
    ("{print: 1, if: nothing, else: {print: 2}}", "unknown-name"),
    ("{do: [], until: true, on_max: continue}", "missing-key"),
    ("{do: [], until: true, max: 1, on_max: go}", "bad-value"),
    ('{while: true, do: {if: "flag[0] > 0", print: 1, else: {break: true}}}', "missing-max"),
])
def test_mistakes(clpipe, step, code):
    assert clpipe.validate(f"{BUFFERS}steps: [{step}]", *OFFLINE).check(2).codes == [code]


def random_steps(rng, depth, loops):
    """Gives the steps, and the same as lines of Python. Each leaf counts, on the host and on the device."""
    steps, lines = [], []
    for _ in range(rng.randint(1, 3)):
        test = f"{rng.choice(['n', 'flag[0]'])} % {rng.randint(2, 4)} == {rng.randint(0, 1)}"
        kind = rng.choice(["count"] * 2 + ["if", "for", "until"] * (depth > 0) + ["break"] * 2 * (loops > 0))
        if kind == "count":
            by = rng.randint(1, 9)
            steps += [{"set": {"n": f"n + {by}"}}, {"fill": "flag", "with": "n"}]
            lines += [f"n += {by}; flag = [n]"]
        elif kind == "break":
            steps.append({"break": test})
            lines.append(f"if {test}: break")
        else:
            body, inner = random_steps(rng, depth - 1, loops + (kind != "if"))
            inner = [" " + line for line in inner]
            if kind == "if":
                other, rest = random_steps(rng, depth - 1, loops)
                steps.append({"if": test, "do": body, "else": other})
                lines += [f"if {test}:", *inner, "else:", *(" " + line for line in rest)]
            elif kind == "for":
                steps.append({"for": f"t{loops} in range(3)", "do": body})
                lines += ["for _ in range(3):", *inner]
            else:
                steps.append({"until": test, "do": body, "max": 3, "on_max": "continue"})
                lines += ["for _ in range(3):", *inner, f" if {test}: break"]
    return steps, lines


def test_random_programs_agree_with_python(clpipe):
    """The dry run would warn of any assertion that it wrongly takes for certainly false."""
    rng = random.Random(5)
    steps = []
    for _ in range(150):
        program, lines = random_steps(rng, 3, 0)
        state = {"n": 0, "flag": [0]}
        exec("\n".join(lines), state)
        steps += [{"set": {"n": 0}}, {"fill": "flag", "with": 0}, *program, {"assert": f"n == {state['n']}"}]
    clpipe.run(BUFFERS + "steps: " + json.dumps(steps)).clean()
