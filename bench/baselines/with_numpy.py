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


def sort(count: int) -> bool:
    x = np.sort(np.random.default_rng(7).random(count, dtype=np.float32))
    return bool(x[0] <= x[count // 2] <= x[-1])


def argsort(count: int) -> bool:
    x = np.random.default_rng(7).random(count, dtype=np.float32)
    order = np.argsort(x, kind="stable")
    return bool(x[order[0]] <= x[order[count // 2]] <= x[order[-1]])


def cumsum(count: int) -> bool:
    return bool(np.cumsum(np.full(count, 3, np.int32), dtype=np.int32)[-1] == 3 * count)


def bincount(count: int) -> bool:
    keys = np.random.default_rng(7).integers(0, 1000, count, np.int32)
    return bool(np.bincount(keys, minlength=1000).sum() == count)


def greatest(count: int) -> bool:
    x = np.ones(count, np.float32)
    x[count // 2] = 2
    return bool(x.max() == 2)


def terms(count: int) -> bool:
    x = np.full(count, 2, np.float32)
    return bool(np.sum(x * x[::-1], dtype=np.float64) == 4 * count)


def product(count: int) -> bool:
    a, b = np.full((count, count), 2.0), np.full((count, count), 3.0)
    return bool(np.einsum("rk,kc", a, b)[-1, 0] == 6 * count)


def kmeans(count: int) -> bool:
    points = np.full((count, 34), 3, np.float32)
    distances = [((points - np.full(34, centre, np.float32)) ** 2).sum(1) for centre in range(5)]
    return bool(np.argmin(distances, 0)[-1] == 3)


def main() -> None:
    workload, count = sys.argv[1:]
    workloads = {work.__name__: work for work in (
        random, formula, compare, sort, argsort, cumsum, bincount, greatest, terms, product, kmeans)}
    start = time.perf_counter()
    if not workloads[workload](int(count)):
        sys.exit("wrong result")
    print(json.dumps({"run_seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
