#!/usr/bin/env python3
"""Times a split stencil and a spread suite on two daemons of PoCL-Remote, against one.

docs/performance.md describes the method.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import daemons
from measure import Sample, run_command
from rows import HERE

STENCIL = str(HERE / "pipelines" / "split.yaml")
ON_ONE = ["--set", "second=0"]
COLUMNS = 1024
# A daemon serves no new client for 3 s after one has left.
RECOVERY_SECONDS = 3.2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clpipe", type=Path, default=HERE.parent / "build" / "clpipe")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rows", type=int, default=256, help="of the stencil's grid")
    parser.add_argument("--work", type=int, nargs="+", default=[64, 8, 0], help="extra divisions for each cell")
    parser.add_argument("--delayed-acks", action="store_true", help="leave TCP as it is by default")
    parser.add_argument("--unpinned", action="store_true", help="let each daemon use every core")
    return parser.parse_args()


def medians(commands: list[list[str]], repeats: int, folder: Path, pause: float = 0) -> list[float]:
    """A run is timed without its start and its builds, and a suite as a whole. The first round warms the caches."""
    def sample(command: list[str]) -> Sample:
        time.sleep(pause)
        return run_command(command, folder)[0]

    rounds = [list(map(sample, commands)) for _ in range(repeats + 1)][1:]
    return [statistics.median(each.execution or each.process for each in samples) for samples in zip(*rounds)]


def print_row(title: str, one: float, two: float, moved: str = "") -> None:
    print(f"| {title} | {one:.3f} s | {two:.3f} s | **{one / two:.2f}** | {moved} |", flush=True)


def main() -> None:
    arguments = parse_arguments()
    if reason := daemons.missing():
        sys.exit(reason)
    with (daemons.start(2, not arguments.delayed_acks, not arguments.unpinned) as remote,
          tempfile.TemporaryDirectory() as name):
        folder = Path(name)
        clpipe = [*remote.client, str(arguments.clpipe.resolve())]
        size = ["--set", f"rows={arguments.rows}", "--set", f"cols={COLUMNS}", "--json"]
        print(json.loads(run_command([*clpipe, "run", STENCIL, *size, "--set", "work=0"], folder)[1])["device"]["name"])
        print("\n| Workload | One daemon | Two | Gain | Moved in a pass, over the border |\n|---|---|---|---|---|")
        for work in arguments.work:
            split = [*clpipe, "run", STENCIL, *size, "--set", f"work={work}"]
            report = json.loads(run_command(split, folder)[1])
            # The first pass takes its border from the host.
            moved = report["moved_bytes"] / (report["launches"] - 1) / (2 * 4 * COLUMNS)
            one, two = medians([split + ON_ONE, split], arguments.repeats, folder)
            print_row(f"Stencil, work {work}", one, two, f"{moved:.2f}")
        suite = [*clpipe, "test", STENCIL, *size, *ON_ONE, "--device", "0"]
        one, two = medians([suite, [*suite, "--device", "1", "--spread"]], arguments.repeats, folder, RECOVERY_SECONDS)
        print_row("Suite of 12 cases", one, two)


if __name__ == "__main__":
    main()
