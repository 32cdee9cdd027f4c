#!/usr/bin/env python3
"""Times each case of some pipelines with plain and with specialised kernels, and compares the files that they save.

docs/performance.md describes the method.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from measure import run_command
from rows import HERE

MODES = ("--no-specialize", "--specialize")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipelines", nargs="*", type=Path, default=[HERE / "specialization" / "kernels.yaml"])
    parser.add_argument("--clpipe", type=Path, default=HERE.parent / "build" / "clpipe")
    parser.add_argument("--device", default="gpu", help="as for clpipe")
    parser.add_argument("--repeats", default="5")
    return parser.parse_args()


def saved_files(clpipe: list[str]) -> dict[Path, bytes]:
    with tempfile.TemporaryDirectory(prefix="clpipe-bench-") as out:
        run_command([*clpipe, "--out", out], Path.cwd())
        return {path.relative_to(out): path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}


def main() -> None:
    arguments = parse_arguments()
    gains = []
    print("| Program | Plain | Specialised | Gain |\n|---|---|---|---|")
    for pipeline in arguments.pipelines:
        def clpipe(*words: str) -> list[str]:
            return [str(arguments.clpipe.resolve()), *words, str(pipeline), "--device", arguments.device, "--json"]

        plain_files, specialised_files = (saved_files(clpipe("test", mode)) for mode in MODES)
        if not plain_files or plain_files != specialised_files:
            sys.exit(f"{pipeline} saves {'other bytes when it is specialised' if plain_files else 'nothing'}")
        reports = [json.loads(run_command(clpipe("bench", mode, "--repeats", arguments.repeats), Path.cwd())[1])
                   for mode in MODES]
        plain, specialised = ({case["name"]: case["total"]["median_seconds"] for case in report["cases"]}
                              for report in reports)
        for name in sorted(plain):
            gains.append(plain[name] / specialised[name])
            print(f"| {name if len(plain) > 1 else pipeline.stem} | {plain[name] * 1000:.3f} ms "
                  f"| {specialised[name] * 1000:.3f} ms | {gains[-1]:.2f} |", flush=True)
    print(f"\nGeometric mean on {reports[0]['device']['name']}: {statistics.geometric_mean(gains):.2f}")


if __name__ == "__main__":
    main()
