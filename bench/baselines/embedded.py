"""Warm runs with an array in and an array out. Takes LIBRARY PYTHON_PATH DEVICE_NAME ELEMENTS RUNS."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

BENCH = Path(__file__).resolve().parents[1]
WARM_UP = 3
Run = Callable[[Any, int], Any]


def with_clpipe(device: str) -> Run:
    import clpipe

    pipeline = clpipe.load(BENCH / "pipelines/embedded.yaml", device=device)
    return lambda array, amount: pipeline.run(src=array, amount=amount)["dst"]


def with_pyopencl(device: str, elements: int, is_blocking: bool) -> Run:
    """It keeps its buffers and its kernel."""
    import pyopencl as cl
    from with_pyopencl import Host

    host = Host((BENCH / "kernels.cl").read_text(encoding="utf-8"), device)
    kernel = host.kernel("add", None, None, np.uint32)
    src, dst = (cl.Buffer(host.context, cl.mem_flags.READ_WRITE, 4 * elements) for _ in range(2))

    def run(array: Any, amount: int) -> Any:
        # The event waits when it is destroyed.
        written = cl.enqueue_copy(host.queue, src, array, is_blocking=is_blocking)
        kernel(host.queue, (elements,), None, src, dst, amount)
        result = np.empty_like(array)
        cl.enqueue_copy(host.queue, result, dst)
        del written
        return result

    return run


def main() -> None:
    library, python_path, device, elements, runs = sys.argv[1:]
    sys.path.insert(0, python_path)
    run = with_clpipe(device) if library == "clpipe" else with_pyopencl(device, int(elements), library == "PyOpenCL")
    array = np.ones(int(elements), np.uint32)
    for amount in range(WARM_UP):
        run(array, amount + 1)
    start = time.perf_counter()
    for amount in range(1, int(runs) + 1):
        if run(array, amount)[-1] != amount + 1:
            sys.exit("wrong result")
    print(json.dumps({"run_seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
