"""The plain baseline in PyOpenCL. Takes KERNELS.cl DEVICE_NAME WORKLOAD COUNT."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

GROUP = (256,)
CHAINS = 8
CHAIN_WIDTH = (32,)
SPIN_ROUNDS = 50000
FRAME_SHAPE = (384, 512, 4)


class Host:
    def __init__(self, source: str, device_name: str) -> None:
        devices = (device for platform in cl.get_platforms() for device in platform.get_devices())
        self.context = cl.Context([next(device for device in devices if device_name in device.name)])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.context, source).build()

    def upload(self, array: Any) -> Any:
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def zeros(self, shape: tuple[int]) -> Any:
        return self.upload(np.zeros(shape, np.uint32))

    def kernel(self, name: str, *scalar_types: Any) -> Any:
        kernel = cl.Kernel(self.program, name)
        kernel.set_scalar_arg_dtypes(scalar_types)
        return kernel

    def expect_all(self, buffer: Any, wanted: int) -> None:
        values = np.empty(buffer.size // 4, np.uint32)
        cl.enqueue_copy(self.queue, values, buffer)
        if (values != wanted % 2**32).any():
            sys.exit("wrong result")


def launches(host: Host, count: int) -> None:
    x = host.zeros(GROUP)
    kernel = cl.Kernel(host.program, "increment")
    kernel.set_args(x)
    for _ in range(count):
        cl.enqueue_nd_range_kernel(host.queue, kernel, GROUP, GROUP)
    host.expect_all(x, count)


def swap(host: Host, count: int) -> None:
    now, following = host.zeros(GROUP), host.zeros(GROUP)
    kernel = host.kernel("add", None, None, np.uint32)
    for t in range(count):
        kernel(host.queue, GROUP, GROUP, now, following, t)
        now, following = following, now
    host.expect_all(now, count * (count - 1) // 2)


def flag(host: Host, count: int) -> None:
    x, device_flag = host.zeros(GROUP), host.zeros((1,))
    kernel = cl.Kernel(host.program, "approach")
    kernel.set_args(x, np.uint32(count), device_flag)
    unfinished = np.ones(1, np.uint32)
    while unfinished[0]:
        unfinished[0] = 0
        cl.enqueue_copy(host.queue, device_flag, unfinished)
        cl.enqueue_nd_range_kernel(host.queue, kernel, GROUP, GROUP)
        cl.enqueue_copy(host.queue, unfinished, device_flag)
    host.expect_all(x, count)


def chains(host: Host, count: int) -> None:
    buffers = [host.zeros(CHAIN_WIDTH) for _ in range(CHAINS)]
    kernel = host.kernel("spin", None, np.uint32, np.uint32)
    for _ in range(count):
        for buffer in buffers:
            kernel(host.queue, CHAIN_WIDTH, CHAIN_WIDTH, buffer, 1, SPIN_ROUNDS)
    for buffer in buffers:
        host.expect_all(buffer, count * SPIN_ROUNDS)


def stream(host: Host, count: int) -> None:
    values = np.load("in.npy")
    x = host.upload(values)
    host.kernel("affine", None)(host.queue, (count,), GROUP, x)
    cl.enqueue_copy(host.queue, values, x)
    np.save("out/x.npy", values)


def frames(host: Host, count: int) -> None:
    from PIL import Image  # The other workloads must not pay for this import.

    pixels = np.zeros(FRAME_SHAPE, np.uint8)
    frame, result = host.upload(pixels), host.upload(pixels)
    kernel = host.kernel("smooth", None, None)
    for t in range(count):
        cl.enqueue_copy(host.queue, frame, np.asarray(Image.open(f"in/{t}.png")))
        kernel(host.queue, (FRAME_SHAPE[1], FRAME_SHAPE[0]), (16, 16), frame, result)
        cl.enqueue_copy(host.queue, pixels, result)
        Image.fromarray(pixels).save(f"out/{t}.png")


def main() -> None:
    kernels, device_name, workload, count = sys.argv[1:]
    workloads = {work.__name__: work for work in (launches, swap, flag, chains, stream, frames)}
    host = Host(Path(kernels).read_text(encoding="utf-8"), device_name)
    start = time.perf_counter()
    workloads[workload](host, int(count))
    print(json.dumps({"run_seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
