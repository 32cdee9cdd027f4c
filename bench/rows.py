"""The rows that compare clpipe with other programs: what each program is asked to do."""

import importlib.util
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SAMPLED_RUNS = 5


@dataclass(frozen=True)
class Setup:
    clpipe: Path
    baselines: Path
    device: str
    folder: Path


@dataclass(frozen=True)
class Program:
    """Its time is that of all its commands, times `extrapolate`."""

    name: str
    commands: list[list[str]]
    extrapolate: float = 1
    check: list[str] | None = None


@dataclass(frozen=True)
class Trial:
    programs: list[Program]
    prepare: list[str] | None = None


@dataclass(frozen=True)
class Row:
    """`count` is its size, a multiple of `multiple` at any scale. `effort` multiplies the number of repeats."""

    name: str
    title: str
    count: int
    trial: Callable[[Setup, int], Trial]
    execution_only: bool = False
    effort: float = 1
    multiple: int = 1

    def scaled_count(self, scale: float) -> int:
        return math.ceil(self.count * scale / self.multiple) * self.multiple


def python(script: str, *arguments: object) -> list[str]:
    return [sys.executable, str(HERE / script), *map(str, arguments)]


def clpipe(setup: Setup, command: str, *arguments: object) -> list[str]:
    return [str(setup.clpipe), command, *map(str, arguments), "--device", setup.device, "--json"]


def run_pipeline(setup: Setup, workload: str, count: int, *options: str) -> list[str]:
    return clpipe(setup, "run", HERE / "pipelines" / f"{workload}.yaml", "--set", f"count={count}", *options)


def against_hosts(workload: str, input_path: str | None = None) -> Callable[[Setup, int], Trial]:
    def trial(setup: Setup, count: int) -> Trial:
        arguments = [str(HERE / "kernels.cl"), setup.device, workload, str(count)]
        options = ["--set", f"input={input_path}"] if input_path else []
        commands = {"clpipe": run_pipeline(setup, workload, count, *options)}
        commands |= {name: [str(setup.baselines / f"bench_{name}"), *arguments] for name in ("plain", "expert")}
        if importlib.util.find_spec("pyopencl"):
            commands["PyOpenCL"] = python("baselines/with_pyopencl.py", *arguments)
        prepare, check = (python("data_files.py", action, workload, count) if input_path else None
                          for action in ("make", "check"))
        return Trial([Program(name, [command], check=check) for name, command in commands.items()], prepare)

    return trial


def against_numpy(workload: str) -> Callable[[Setup, int], Trial]:
    return lambda setup, count: Trial([Program("clpipe", [run_pipeline(setup, workload, count)]),
                                       Program("NumPy", [python("baselines/with_numpy.py", workload, count)])])


def embedded(setup: Setup, elements: int, runs: int) -> Trial:
    libraries = ["clpipe", "PyOpenCL", "tuned PyOpenCL"] if importlib.util.find_spec("pyopencl") else ["clpipe"]
    arguments = [setup.baselines.parent / "python", setup.device, elements, runs]
    return Trial([Program(name, [python("baselines/embedded.py", name, *arguments)]) for name in libraries])


def captured(workload: str) -> Callable[[Setup, int], Trial]:
    """The host times itself, which leaves out the analysis after it has ended."""
    def trial(setup: Setup, count: int) -> Trial:
        host = [str(setup.baselines / "bench_plain"), str(HERE / "kernels.cl"), setup.device, workload, str(count)]
        return Trial([Program("clpipe", [[str(setup.clpipe), "capture", "--", *host]]), Program("alone", [host])])

    return trial


def swap_alone(setup: Setup, count: int) -> Trial:
    return Trial([Program("clpipe", [run_pipeline(setup, "swap", count)])])


def write_pipeline(setup: Setup, name: str, text: str) -> Path:
    (setup.folder / "kernels.cl").write_bytes((HERE / "kernels.cl").read_bytes())
    (setup.folder / name).write_text("kernels: [kernels.cl]\n" + text, encoding="utf-8")
    return setup.folder / name


def cases(setup: Setup, count: int) -> Trial:
    path = write_pipeline(setup, "cases.yaml", f"""\
params: {{amount: 0}}
buffers: {{x: {{type: uint, shape: 256, init: 1}}, y: {{like: x}}}}
steps: [{{run: add, args: [x, y, amount], global: 256, local: 256}}, {{expect: y, equals: 1 + amount}}]
cases: [matrix: {{amount: {list(range(count))}}}]
""")
    singly = [clpipe(setup, "run", path, "--case", f"amount={case}") for case in range(min(count, SAMPLED_RUNS))]
    return Trial([Program("clpipe", [clpipe(setup, "test", path)]),
                  Program("one run each", singly, count / len(singly))])


def validate(setup: Setup, path: Path) -> list[str]:
    return [str(setup.clpipe), "validate", str(path), "--profile", "nvidia-h100"]


def validate_example(setup: Setup, _count: int) -> Trial:
    return Trial([Program("clpipe", [validate(setup, HERE.parent / "pipelines" / "matmul.yaml")])])


def many_steps(count: int) -> str:
    buffers = "".join(f"  b{index}: {{type: uint, shape: 256, init: 0}}\n" for index in range(16))
    steps = "".join(f"  - {{run: add, args: [b{step % 16}, b{(5 * step + 1) % 16}, {step}], global: 256}}\n"
                    for step in range(count))
    return f"buffers:\n{buffers}steps:\n{steps}"


def validate_steps(setup: Setup, count: int) -> Trial:
    return Trial([Program("clpipe", [validate(setup, write_pipeline(setup, "steps.yaml", many_steps(count)))])])


ROWS = [
    Row("tiny", "Tiny pipeline", 1, against_hosts("launches"), effort=2),
    Row("launches", "{:,} launches", 100_000, against_hosts("launches")),
    Row("swap", "{:,} launches with a swap and a changing scalar", 100_000, against_hosts("swap")),
    Row("million", "{:,} such launches, for their memory", 1_000_000, swap_alone, effort=0.1),
    Row("flag", "{:,} passes with a flag read back", 20_000, against_hosts("flag")),
    Row("chains", "8 chains of {:,} small kernels", 250, against_hosts("chains"), execution_only=True),
    Row("stream", "{:,} floats from .npy through a kernel to .npy", 1 << 29, against_hosts("stream", "in.npy"),
        multiple=256),
    Row("frames", "{:,} PNG frames loaded, filtered and saved", 200, against_hosts("frames", "in"), effort=0.5),
    Row("random", "{:,} random floats", 1 << 26, against_numpy("random")),
    Row("formula", "{:,} floats from a formula", 1 << 26, against_numpy("formula")),
    Row("compare", "{:,} floats compared", 1 << 26, against_numpy("compare")),
    Row("cases", "{:,} small test cases", 500, cases, effort=0.5),
    Row("validate", "An example validated offline", 1, validate_example, effort=2),
    Row("steps", "{:,} steps validated offline", 10_000, validate_steps),
    Row("more-steps", "{:,} steps validated offline", 100_000, validate_steps, effort=0.1),
]

ARRAY_ROWS = [
    Row(name, title, count, against_numpy(name), execution_only=True) for name, title, count in [
        ("product", "A product of matrices with {:,} rows and columns", 512),
        ("kmeans", "{:,} points of 34 features assigned to 5 centres", 500_000),
        ("terms", "One sum of {:,} products", 1 << 26),
        ("greatest", "`max` of {:,} floats", 1 << 28),
        ("sort", "`sort` of {:,} random floats", 1 << 24),
        ("argsort", "`argsort` of {:,} random floats", 1 << 24),
        ("cumsum", "`cumsum` of {:,} ints", 1 << 26),
        ("bincount", "`bincount` of {:,} random keys", 1 << 26),
    ]
]

CAPTURE_ROWS = [
    Row("captured-launches", "{:,} launches", 100_000, captured("launches"), execution_only=True),
    Row("captured-swap", "{:,} launches with a swap and a changing scalar", 100_000, captured("swap"),
        execution_only=True),
]

PYTHON_ROWS = [
    Row(name, "{:,} runs on 256 elements, with a changing scalar", runs,
        lambda setup, count: embedded(setup, 256, count), execution_only=True)
    for name, runs in [("few-runs", 1000), ("many-runs", 100_000)]
] + [Row("gigabyte", "3 runs on {:,} elements", 1 << 28, lambda setup, count: embedded(setup, count, 3),
         execution_only=True)]
