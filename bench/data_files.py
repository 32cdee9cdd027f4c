"""Makes the inputs and checks the outputs of the rows that use files. Takes make|check WORKLOAD COUNT.

It is a process of its own because a child's peak memory starts at its parent's.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

# A prime, so that a chunk in the wrong place shows.
PERIOD = 1_000_003
HEIGHT, WIDTH = 384, 512


def make_stream(count: int) -> None:
    np.save("in.npy", np.resize(np.arange(PERIOD, dtype=np.float32), count))


def check_stream(count: int) -> bool:
    wanted = 2 * np.arange(PERIOD, dtype=np.float32) + 1
    got = np.load("out/x.npy", mmap_mode="r")
    parts = (got[start:start + PERIOD] for start in range(0, count, PERIOD))
    return got.shape == (count,) and all(np.array_equal(part, wanted[:len(part)]) for part in parts)


def frame(index: int) -> Any:
    """Smooth shapes with a little noise, which compress about as well as a photo."""
    y, x, channel = np.ogrid[:HEIGHT, :WIDTH, :4]
    waves = 128 + 100 * np.sin(x / 40 + channel + index / 10) * np.cos(y / 30 - channel)
    pixels = waves.astype(np.uint8) + np.random.default_rng(index).integers(0, 8, waves.shape, np.uint8)
    pixels[..., 3] = 255
    return pixels


def make_frame(index: int) -> None:
    Image.fromarray(frame(index)).save(f"in/{index}.png")


def make_frames(count: int) -> None:
    Path("in").mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(make_frame, range(count)))


def check_frame(index: int) -> bool:
    padded = np.pad(frame(index).astype(np.uint16), ((1, 1), (1, 1), (0, 0)), mode="edge")
    wanted = sum(padded[y:y + HEIGHT, x:x + WIDTH] for y in range(3) for x in range(3)) // 9
    return bool(np.array_equal(np.asarray(Image.open(f"out/{index}.png")), wanted))


def check_frames(count: int) -> bool:
    with ThreadPoolExecutor() as pool:
        return all(pool.map(check_frame, range(count)))


def main() -> None:
    action, workload, count = sys.argv[1:]
    if action == "make":
        {"stream": make_stream, "frames": make_frames}[workload](int(count))
    elif not {"stream": check_stream, "frames": check_frames}[workload](int(count)):
        sys.exit("wrong result")


if __name__ == "__main__":
    main()
