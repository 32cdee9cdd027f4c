"""Expressions mean what they mean in Python."""

import ast
import json
import random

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
