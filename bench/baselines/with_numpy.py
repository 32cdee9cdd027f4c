"""Making and comparing data in NumPy. Takes WORKLOAD COUNT."""

import json
import sys
import time

import numpy as np


def random(count: int) -> bool:
    x = np.random.default_rng(7).random(count, dtype=np.float32)
    return bool(0 <= x[-1] < 1)


def formula(count: int) -> bool:
    x = (0.5 * np.arange(count) + 1).astype(np.float32)
    return bool(x[-1] == np.float32(0.5 * (count - 1) + 1))


def compare(count: int) -> bool:
    got, wanted = np.full(count, 1.0000001, np.float32), np.ones(count, np.float32)
    return bool(np.allclose(got, wanted, rtol=1e-6, atol=0))


def main() -> None:
    workload, count = sys.argv[1:]
    workloads = {work.__name__: work for work in (random, formula, compare)}
    start = time.perf_counter()
    if not workloads[workload](int(count)):
        sys.exit("wrong result")
    print(json.dumps({"run_seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
