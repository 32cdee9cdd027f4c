#!/usr/bin/env python3
"""Times clpipe beside hand-written host programs. docs/performance.md describes the method."""

import argparse
import json
import os
import tempfile
from dataclasses import asdict
from pathlib import Path

from measure import Measured, measure, run_command
from rows import HERE, ROWS, Row, Setup, Target

HEADING = "| Workload | clpipe | Others, and clpipe's time over theirs | Target |\n|---|---|---|---|"


def parse_arguments() -> argparse.Namespace:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="built with -DCLPIPE_BENCH=ON")
    parser.add_argument("--clpipe", type=Path, help="another binary than the build's")
    parser.add_argument("--device", help="as for clpipe")
    parser.add_argument("--rows", nargs="+", choices=names, default=names, metavar="ROW", help=", ".join(names))
    parser.add_argument("--repeats", type=int, default=3, help="quick rows take more, and slow ones fewer")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every workload")
    parser.add_argument("--scratch", type=Path, default=Path("/dev/shm"), help="a RAM disk with 4 GiB free")
    parser.add_argument("--json", type=Path, help="also write every sample to this file")
    return parser.parse_args()


def find_setup(arguments: argparse.Namespace, folder: Path) -> Setup:
    clpipe = (arguments.clpipe or arguments.build / "clpipe").resolve()
    choice = ["--device", arguments.device] if arguments.device else []
    _, output = run_command([str(clpipe), "run", str(HERE / "pipelines" / "random.yaml"), "--json", *choice], folder)
    device = json.loads(output)["device"]
    return Setup(clpipe, arguments.build.resolve() / "bench", device["name"], device["type"] == "gpu", folder)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def describe(measured: Measured) -> str:
    spread = f" ± {measured.spread / measured.median:.0%}" if len(measured.samples) > 1 else ""
    return f"{duration(measured.median)}{spread}, {measured.peak_mib:.0f} MiB"


def verdict(target: Target, results: dict[str, Measured]) -> str:
    limit = target.factor * (results[target.against].median if target.against else 1)
    wanted = f"{target.factor:.3g} × {target.against}" if target.against else duration(limit)
    return f"{wanted}: {'met' if results['clpipe'].median <= limit else '**missed**'}"


def table_line(title: str, targets: tuple[Target, ...], results: dict[str, Measured]) -> str:
    ours = results["clpipe"]
    others = [f"{name} {describe(theirs)}: **{ours.median / theirs.median:.2f}**"
              for name, theirs in results.items() if name != "clpipe"]
    verdicts = [verdict(target, results) for target in targets]
    return f"| {title} | {describe(ours)} | {'<br>'.join(others)} | {'<br>'.join(verdicts)} |"


def run_row(row: Row, setup: Setup, arguments: argparse.Namespace) -> dict[str, object]:
    results = measure(row, setup, arguments.scale, arguments.repeats)
    count = row.scaled_count(arguments.scale)
    targets = row.on_gpu if setup.is_gpu else row.on_cpu
    print(table_line(row.title.format(count), targets if arguments.scale == 1 else (), results), flush=True)
    return {"count": count, "programs": {name: asdict(measured) for name, measured in results.items()}}


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="clpipe-bench-", dir=arguments.scratch) as folder:
        setup = find_setup(arguments, Path(folder).resolve())
        cores = len(os.sched_getaffinity(0))
        print(f"{setup.device}, {cores} host cores\n\n{HEADING}", flush=True)
        rows: dict[str, object] = {}
        for row in (row for row in ROWS if row.name in arguments.rows):
            rows[row.name] = run_row(row, setup, arguments)
            if arguments.json:  # After every row, so that an interrupted run keeps what it has.
                document = {"device": setup.device, "cores": cores, "scale": arguments.scale, "rows": rows}
                arguments.json.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
