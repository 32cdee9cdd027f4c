#!/usr/bin/env python3
"""Times clpipe beside hand-written host programs, and against itself at a tenth of the size.

docs/performance.md describes the method.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from growth import GROWTH_ROWS, TENTH
from measure import Measured, measure, run_command
from rows import ARRAY_ROWS, CAPTURE_ROWS, HERE, PYTHON_ROWS, ROWS, Row, Setup


@dataclass(frozen=True)
class Table:
    """`cells` gives a row's text under each of `columns`."""

    name: str
    rows: list[Row]
    columns: list[str]
    cells: Callable[[dict[str, Measured]], list[str]]


def parse_arguments() -> argparse.Namespace:
    names = [table.name for table in TABLES] + [row.name for table in TABLES for row in table.rows]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="built with -DCLPIPE_BENCH=ON")
    parser.add_argument("--clpipe", type=Path, help="another binary than the build's")
    parser.add_argument("--device", help="as for clpipe")
    parser.add_argument("--rows", nargs="+", choices=names, default=names, metavar="ROW",
                        help="rows, or whole tables: " + ", ".join(names))
    parser.add_argument("--repeats", type=int, default=3, help="quick rows take more, and slow ones fewer")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every workload")
    parser.add_argument("--scratch", type=Path, default=Path("/dev/shm"), help="a RAM disk with 4 GiB free")
    parser.add_argument("--json", type=Path, help="also write every sample to this file")
    return parser.parse_args()


def find_setup(arguments: argparse.Namespace, folder: Path) -> Setup:
    clpipe = (arguments.clpipe or arguments.build / "clpipe").resolve()
    choice = ["--device", arguments.device] if arguments.device else []
    _, output = run_command([str(clpipe), "run", str(HERE / "pipelines" / "random.yaml"), "--json", *choice], folder)
    return Setup(clpipe, arguments.build.resolve() / "bench", json.loads(output)["device"]["name"], folder)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def ratio(value: float) -> str:
    return f"{value:.2f}" if value >= 0.01 else f"{value:.3f}"


def describe(measured: Measured) -> str:
    spread = f" ± {measured.spread / measured.median:.0%}" if len(measured.samples) > 1 else ""
    return f"{duration(measured.median)}{spread}, {measured.peak_mib:.0f} MiB"


def beside_others(results: dict[str, Measured]) -> list[str]:
    ours = results["clpipe"]
    others = [f"{name} {describe(theirs)}: **{ratio(ours.median / theirs.median)}**"
              for name, theirs in results.items() if name != "clpipe"]
    return [describe(ours), "<br>".join(others)]


def beside_a_tenth(results: dict[str, Measured]) -> list[str]:
    tenth, whole = results[TENTH], results["clpipe"]
    return [describe(tenth), describe(whole), f"**{whole.median / tenth.median:.1f}**"]


TABLES = [Table("speed", ROWS, ["clpipe", "Others, and clpipe's time over theirs"], beside_others),
          Table("arrays", ARRAY_ROWS, ["clpipe", "Others, and clpipe's time over theirs"], beside_others),
          Table("python", PYTHON_ROWS, ["clpipe", "Others, and clpipe's time over theirs"], beside_others),
          Table("capture", CAPTURE_ROWS, ["Captured", "The same program, and the ratio"], beside_others),
          Table("growth", GROWTH_ROWS, ["A tenth of the size", "Full size", "Ratio; 10 is linear"], beside_a_tenth)]


def print_line(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(table: Table) -> None:
    print()
    print_line(["Workload", "Timed", *table.columns])
    print("|---" * (2 + len(table.columns)) + "|")


def run_row(row: Row, table: Table, setup: Setup, arguments: argparse.Namespace) -> dict[str, object]:
    results = measure(row, setup, arguments.scale, arguments.repeats)
    count = row.scaled_count(arguments.scale)
    timed = "execution only" if row.execution_only else "whole process"
    print_line([row.title.format(count), timed, *table.cells(results)])
    return {"count": count, "timed": timed, "programs": {name: asdict(each) for name, each in results.items()}}


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="clpipe-bench-", dir=arguments.scratch) as folder:
        setup = find_setup(arguments, Path(folder).resolve())
        cores = len(os.sched_getaffinity(0))
        print(f"{setup.device}, {cores} host cores", flush=True)
        rows: dict[str, object] = {}
        document = {"device": setup.device, "cores": cores, "scale": arguments.scale, "rows": rows}
        for table in TABLES:
            chosen = [row for row in table.rows if table.name in arguments.rows or row.name in arguments.rows]
            if chosen:
                print_heading(table)
            for row in chosen:
                rows[row.name] = run_row(row, table, setup, arguments)
                if arguments.json:  # After every row, so that an interrupted run keeps what it has.
                    arguments.json.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
