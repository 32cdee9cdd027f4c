"""The rows that show how clpipe's time grows. Each is timed at its size and at a tenth of it.

Work that is linear gives a ratio of 10, or less where starting up counts. Quadratic work gives up to 100.
Each workload gives a pipeline's text for a size, and those that run check their own results.
"""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

from rows import Program, Row, Setup, Trial, clpipe, many_steps, validate, write_pipeline

TENTH = "a tenth"


def lines(items: Iterable[str]) -> str:
    return "".join(f"  {item}\n" for item in items)


def fill_from_itself(_folder: Path, passes: int) -> str:
    return f"""\
buffers: {{rows: {{type: int, shape: [{passes + 1}, 1000], init: 0}}}}
steps:
  - for: r in range({passes})
    do: {{fill: "rows[r + 1, :]", with: "c -> rows[r, c] + 1"}}
  - assert: rows[{passes}, 999] == {passes}
"""


def slice_then_whole(_folder: Path, passes: int) -> str:
    return f"""\
buffers: {{marks: {{type: int, shape: [{passes}, 2], init: 0}}, snapshot: {{like: marks}}}}
steps:
  - for: r in range({passes})
    do: [{{fill: "marks[r, 0:1]", with: r}}, {{copy: marks, to: snapshot}}]
"""


def slice_then_launch(_folder: Path, passes: int) -> str:
    """A dry run gives up on so long a loop, and a run does not. A copy would itself grow with the buffer."""
    return f"""\
buffers: {{marks: {{type: uint, shape: [{passes}, 2], init: 0}}, first: {{type: uint, shape: 1}}}}
steps:
  - for: r in range({passes})
    do: [{{fill: "marks[r, 0:1]", with: 1}}, {{run: add, args: [marks, first, r], global: 1}}]
  - assert: first[0] == {passes}
"""


def row_by_row(_folder: Path, rows: int) -> str:
    return f"""\
buffers: {{grid: {{type: uint, shape: [{rows + 1}, 256], init: 0}}}}
steps:
  - for: r in range({rows})
    do: {{run: add, args: ["grid[r, :]", "grid[r + 1, :]", 1], global: 256}}
  - assert: grid[{rows}, 255] == {rows}
"""


def element_by_element(_folder: Path, elements: int) -> str:
    return f"""\
buffers: {{x: {{type: int, shape: {elements}, init: i -> i}}}}
steps:
  - for: k in range({elements})
    do: [{{assert: "x[k] == k"}}, {{fill: "x[k:k + 1]", with: 1}}]
  - assert: sum(x) == {elements}
"""


def wide_table(folder: Path, cells: int) -> str:
    (folder / f"wide-{cells}.csv").write_text(",".join(map(str, range(cells))) + "\n", encoding="utf-8")
    return f"""\
buffers: {{x: {{type: int, shape: {cells}, init: {{file: wide-{cells}.csv}}}}}}
steps: [{{expect: x, equals: i -> i}}]
"""


def many_fields(extension: str) -> Callable[[Path, int], str]:
    return lambda _folder, fields: f"""\
structs: {{Wide: {{{", ".join(f"f{index}: int" for index in range(fields))}}}}}
buffers: {{x: {{type: Wide, shape: 4, init: {{random: [0, 100]}}}}}}
steps: [{{save: x, to: out/x.{extension}}}, {{expect: x, equals: {{file: out/x.{extension}}}}}]
"""


def many_buffers(_folder: Path, count: int) -> str:
    buffers = lines(f"b{index}: {{type: uint, shape: 256, init: 0}}" for index in range(count))
    steps = lines(f"- {{run: increment, args: [b{index}], global: 256}}" for index in range(count))
    return f"buffers:\n{buffers}steps:\n{steps}"


def explicit_order(_folder: Path, count: int) -> str:
    """Eight chains, where each step waits for one in its own chain and one in the next."""
    buffers = lines(f"b{index}: {{type: uint, shape: 256, init: 0}}" for index in range(8))
    steps = lines(f"- {{id: s{step}, run: increment, args: [b{step % 8}], global: 256, "
                  f"after: [{f's{step - 8}, s{step - 7}' if step >= 8 else ''}]}}" for step in range(count))
    return f"order: explicit\nbuffers:\n{buffers}steps:\n{steps}"


def run(setup: Setup, path: Path) -> list[str]:
    return clpipe(setup, "run", path)


def growing(name: str, title: str, count: int, command: Callable[[Setup, Path], list[str]],
            workload: Callable[[Path, int], str]) -> Row:
    def program(setup: Setup, label: str, size: int) -> Program:
        path = write_pipeline(setup, f"{name}-{size}.yaml", workload(setup.folder, size))
        return Program(label, [command(setup, path)])

    def trial(setup: Setup, size: int) -> Trial:
        return Trial([program(setup, TENTH, math.ceil(size / 10)), program(setup, "clpipe", size)])

    return Row(name, title, count, trial, effort=0.5)


GROWTH_ROWS = [
    growing("self-fill", "{:,} passes that each fill a row of a buffer from the row before", 40_000,
            run, fill_from_itself),
    growing("slices", "{:,} passes that write a new slice and copy the whole buffer, validated offline", 300_000,
            validate, slice_then_whole),
    growing("slices-run", "{:,} passes that write a new slice and launch on the whole buffer", 300_000,
            run, slice_then_launch),
    growing("rows", "{:,} launches, each on the next row of a buffer", 40_000, run, row_by_row),
    growing("elements", "{:,} passes that each read and write one element", 40_000, run, element_by_element),
    growing("table", "A table row of {:,} cells", 1_000_000, run, wide_table),
    growing("npy-fields", "A struct of {:,} fields through a .npy file", 30_000, run, many_fields("npy")),
    growing("csv-fields", "A struct of {:,} fields through a table", 30_000, run, many_fields("csv")),
    growing("buffers", "{:,} buffers with a launch each, validated offline", 50_000, validate, many_buffers),
    growing("inferred", "{:,} steps in inferred order, validated offline", 100_000,
            validate, lambda _folder, count: many_steps(count)),
    growing("explicit", "{:,} steps in explicit order, validated offline", 100_000, validate, explicit_order),
]
