"""Runs the programs of one row in alternation."""

import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from rows import Program, Row, Setup, Trial

WARM_UP_SCALE = 0.002


@dataclass(frozen=True)
class Sample:
    """`execution` is what the program itself reports, from its first buffer to its last result."""

    process: float
    execution: float | None
    peak_mib: float


@dataclass(frozen=True)
class Measured:
    samples: list[Sample]
    median: float
    spread: float
    peak_mib: float


def run_command(command: list[str], folder: Path) -> tuple[Sample, str]:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=output, stderr=errors) as child:
            _, status, usage = os.wait4(child.pid, 0)
            elapsed = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        text = output.read()
        if status != 0:
            sys.exit(f"failed: {' '.join(command)}\n{text}{errors.read()}")
    execution = json.loads(text).get("run_seconds") if text.startswith("{") else None
    return Sample(elapsed, execution, usage.ru_maxrss / 1024), text


def run_program(program: Program, folder: Path, check: bool) -> Sample:
    (folder / "out").mkdir(exist_ok=True)
    parts = [run_command(command, folder)[0] for command in program.commands]
    if check and program.check:
        run_command(program.check, folder)
    shutil.rmtree(folder / "out")
    return Sample(program.extrapolate * sum(part.process for part in parts),
                  parts[0].execution if len(parts) == 1 else None, max(part.peak_mib for part in parts))


def alternate(trial: Trial, folder: Path, rounds: int, check: bool) -> dict[str, list[Sample]]:
    if trial.prepare:
        run_command(trial.prepare, folder)
    samples: dict[str, list[Sample]] = {program.name: [] for program in trial.programs}
    for turn in range(rounds):
        first = turn % len(trial.programs)
        for program in trial.programs[first:] + trial.programs[:first]:
            samples[program.name].append(run_program(program, folder, check and turn == 0))
    return samples


def summarise(samples: list[Sample], row: Row) -> Measured:
    times = [(sample.execution or math.nan) if row.execution_only else sample.process for sample in samples]
    return Measured(samples, statistics.median(times), (max(times) - min(times)) / 2,
                    max(sample.peak_mib for sample in samples))


def measure(row: Row, setup: Setup, scale: float, repeats: int) -> dict[str, Measured]:
    alternate(row.trial(setup, row.scaled_count(min(scale, WARM_UP_SCALE))), setup.folder, 1, check=False)
    trial = row.trial(setup, row.scaled_count(scale))
    samples = alternate(trial, setup.folder, math.ceil(repeats * row.effort), check=True)
    return {name: summarise(taken, row) for name, taken in samples.items()}
