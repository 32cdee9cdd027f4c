"""Expressions mean what they mean in Python."""

import ast
import json
import random

import pytest

OPERATORS = "+ - * // % << >> & | ^ == != < <= > >= and or".split()
NUMBERS = [0, 1, 2, 3, 7, 63, 255, 2**31, 2**53 + 1, 2**63, 2**64 - 1]


def random_expression(chance, depth):
    if depth == 0:
        return chance.choice(["", "", "", "-", "~"]) + str(chance.choice(NUMBERS[:chance.choice([5, 11])]))
    text = " ".join([random_expression(chance, depth - 1), chance.choice(OPERATORS),
                     random_expression(chance, chance.randrange(depth))])
    return chance.choice(["{}", "{}", "({})", "(not {})"]).format(text)


def python_value(node):
    """The value of `node`, or None if any part of it is undefined or leaves the range of integers."""
    parts = [python_value(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    if None in parts or (isinstance(getattr(node, "op", None), ast.LShift) and parts[1] > 64):
        return None
    try:
        value = eval(compile(ast.Expression(node), "expression", "eval"))
    except (ZeroDivisionError, ValueError):
        return None
    return value if -2**63 <= value < 2**64 else None


def test_random_integer_expressions_agree_with_python(clpipe):
    chance = random.Random(1)
    texts = [random_expression(chance, chance.randint(1, 4)) for _ in range(1500)]
    values = {text: python_value(ast.parse(text, mode="eval").body) for text in texts}
    values = {text: int(value) for text, value in values.items() if value is not None}
    assert len(values) > 500
    result = clpipe.run(json.dumps({"steps": [{"print": f"${{0 + ({text})}}"} for text in values]})).clean()
    assert dict(zip(values, map(int, result.stdout.split()))) == values


def test_mistakes_in_keys_and_expressions_come_in_one_pass(clpipe):
    result = clpipe.validate("""
        let:
          a: 1 && 2
          b: 2 * local(4)
          b: 3
    """, "--profile", "apple-m1").check(2, "p.yaml:2:8", "write `and`", "p.yaml:3:10", "p.yaml:4:3")
    assert sorted(result.codes) == ["expression-syntax", "misplaced-word", "repeated-key"]


LISTS = """
let: {same: a == b, one: [1, 2], other: [1, 3]}
kernels: [{code: "kernel void k(int2 v) {}"}]
buffers:
  a: {type: int, init: [1, 2, 3, 4]}
  b: {like: a, init: 1}
  c: {like: a, init: 0}
  flag: {type: int, shape: 1}
  v: {type: int2, shape: 4, init: 1}
steps:
"""
AS_IF_BY_ITEM = [
    "print: sum(c * (a == b))", "print: all(a != b)", "print: any(a == b)", "print: all(not a == b)",
    "print: 2 * same", "print: sum(int(a[1:] == b[1:]))", "print: (a + 1 == b) & (c > 0)", "print: c[a == b]",
    "print: if(a == b, a, c)", "print: one * (one == other)", "print: abs(v[0] != one)",
    "print: int2(v[0] == v[1])", "fill: c\n  with: a == b", "expect: c\n  equals: i -> a == b",
    "fill: v\n  with: i -> v[i] == one", "run: k\n  args: [one == other]\n  global: 1",
    "do: [{set: {m: a == b}}, {print: c * m}]", "do: [{set: {l: [1, 2]}}, {print: any(l == one)}]",
]
AS_ONE_ANSWER = [
    "assert: a == a", "assert: a != b and not same", "print: all(a == b)", "print: any(a != b)",
    "print: (a == b) | (b == c)", "print: if(a == b, 1, 2)", "print: if(a.shape == one, one, other)",
    "print: sum(c * (a == 1))", "print: 2 * (a[0] == b[0])", "print: any([a == b, a == c])",
    "print: 2 * (v[0].x == v[1].x)", "fill: flag\n  with: a == b", "fill: c\n  with: i -> a[i] == b[i]",
    "fill: c\n  with: i -> v[i] == one", "if: false\n  print: 2 * same", "print: 2 * same\n  allow: list-equality",
]


def test_one_answer_of_two_lists_warns_only_where_it_is_used_as_if_by_item(clpipe):
    def codes_of(steps):
        result = clpipe.validate(LISTS + "".join(f"- {step}\n" for step in steps), "--profile", "nvidia-h100")
        return result.check(0).codes

    assert codes_of(AS_ONE_ANSWER) == []
    assert codes_of(AS_IF_BY_ITEM) == ["list-equality"] * len(AS_IF_BY_ITEM)


NANS = "buffers: {x: {type: float, init: [nan, 0, 1]}}\n"


@pytest.mark.parametrize("condition", [
    "nan", "nan and 1", "x[0]", "not x[0]", "not not x[0]", "x[0] and x[2]", "x[0] or x[1]", "bool(x[0])",
    "if(x[0], 1, 1)", "all([x[0], x[2]])", "any(x[0:2])", "not any(x[0:2])", "not all(x[0:1])"])
def test_an_assertion_that_depends_on_a_nan_fails(clpipe, condition):
    assert "assertion" in clpipe.run(f"{NANS}steps:\n- assert: {condition}").check(1, "` is nan").codes


def test_a_nan_that_does_not_decide_is_no_failure(clpipe):
    clpipe.run(NANS + """steps:
  - assert: any(x) and not all(x)
  - assert: (x[0] or isnan(x[0])) and not (x[0] and x[1])
  - assert: x[0] != x[0]
  - fill: x
    with: i -> if(x[i], 7, 8)
  - {expect: x, equals: [7, 8, 7]}
""").clean()


@pytest.mark.parametrize("text, status", [
    ("steps: [{if: 'x[0]', print: 1}]", 1), ("steps: [{until: 'x[0]', max: 2, do: {print: 1}}]", 1),
    ("steps: [{while: 'not x[0]', max: 2, do: {print: 1}}]", 1), ("require: nan", 2), ("constraints: not nan", 2)])
def test_no_other_condition_takes_a_nan_for_an_answer(clpipe, text, status):
    assert clpipe.run(NANS + text).check(status).codes == ["nan-condition"]


def test_mappings_and_structs_go_by_name(clpipe):
    clpipe.run("""
        structs: {P: {a: int, b: int}}
        let: {same: {b: 2, a: 1}, swapped: {b: 1, a: 2}, other: {a: 1, c: 2}, high: {b: 1000, a: 1}}
        buffers:
          p: {type: P, shape: 1, init: [{a: 1, b: 2}]}
          q: {type: P, shape: 100, init: {random: [0, high]}}
        steps:
          - assert: p[0] == same and p[0] != swapped and p[0] != other and p[0] == [1, 2]
          - assert: max(q.a) == 0 and max(q.b) > 500
        """).clean()


def test_the_length_of_large_integers(clpipe):
    clpipe.run('steps: {assert: "length([3_000_000_000, 4_000_000_000]) == 5e9"}').clean()


@pytest.mark.parametrize("data", ["{repeat: [@]}", "{fields: {x: @, y: i -> @}}"])
def test_a_tolerance_rounds_fractions_in_every_computed_form(clpipe, data):
    pipeline = "buffers: {p: {type: int2, shape: 2, init: 1}}\nsteps: {expect: p, equals: %s, abs: 0.1}" % data
    clpipe.run(pipeline.replace("@", "1.2")).clean()
    assert clpipe.run(pipeline.replace("@", "1.7")).check(1, "expected 2").codes == ["mismatch"]
