"""Random pipelines give the results of a NumPy model, however their steps are spread over queues."""

import json
import math
import random

import numpy as np
import pytest

SHAPE = (4, 2, 4, 32)
COUNT = math.prod(SHAPE)
NAMES = "abcde"
# Sub-buffers start at multiples of this many elements, which every device's alignment allows.
ALIGNED = 128
KERNEL = """
kernel void blend(global const uint* src, global uint* dst, uint k) {
  size_t i = get_global_id(0);
  dst[i] = 3 * dst[i] + src[i] + k;
}
"""


def text_of(name, where):
    return f"{name}[{', '.join(f'{part.start}:{part.stop}' for part in where)}]"


def part_of(array, where):
    return (array.reshape(-1) if len(where) == 1 else array)[where]


class Graph:
    """Makes steps, each with its effect on the arrays and the names that it reads and writes."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def place(self, sides, shape):
        starts = [self.random.randint(0, extent - side) for side, extent in zip(sides, shape)]
        return tuple(slice(start, start + side) for start, side in zip(starts, sides))

    def box(self):
        return self.place([self.random.choice([1, 2, extent]) for extent in SHAPE], SHAPE)

    def same_size(self, where):
        sides = [part.stop - part.start for part in where]
        other = sides[2::-1] + sides[3:]
        return self.random.choice(
            [self.place(sides, SHAPE), self.place(other, SHAPE), self.place([math.prod(sides)], [COUNT])])

    def launch(self):
        source, target = self.random.sample(NAMES, 2)
        blocks, k = self.random.choice([1, 8]), self.random.randrange(100)
        starts = [self.random.randint(0, COUNT // ALIGNED - blocks) * ALIGNED for _ in range(2)]
        src, dst = ((slice(start, start + blocks * ALIGNED),) for start in starts)

        def effect(arrays):
            out = part_of(arrays[target], dst)
            out[...] = 3 * out + part_of(arrays[source], src) + k

        step = {"run": "blend", "args": [text_of(source, src), text_of(target, dst), k],
                "global": blocks * ALIGNED, "local": 32}
        return step, effect, {source}, {target}

    def fill(self):
        target, k = self.random.choice(NAMES), self.random.randrange(100)
        where, slope = self.same_size(self.box()), self.random.choice([0, 7])

        def effect(arrays):
            out = part_of(arrays[target], where)
            out[...] = (slope * np.arange(out.size) + k).reshape(out.shape)

        return {"fill": text_of(target, where), "with": f"i -> 7 * i + {k}" if slope else k}, effect, set(), {target}

    def copy(self):
        source, target = self.random.sample(NAMES, 2)
        box = self.box()
        src, dst = self.random.sample([box, self.same_size(box)], 2)

        def effect(arrays):
            out = part_of(arrays[target], dst)
            out[...] = part_of(arrays[source], src).reshape(out.shape)

        return {"copy": text_of(source, src), "to": text_of(target, dst)}, effect, {source}, {target}

    def body(self, explicit):
        steps, effects, uses = [], [], []
        for index in range(25):
            step, effect, reads, writes = self.random.choice([self.launch, self.launch, self.fill, self.copy])()
            if explicit:
                step["id"] = f"s{index}"
                step["after"] = [f"s{i}" for i, (read, written) in enumerate(uses)
                                 if written & (reads | writes) or read & writes]
            steps.append(step)
            effects.append(effect)
            uses.append((reads, writes))
        return steps, effects


def pipeline_and_results(seed, order):
    graph = Graph(seed)
    steps, effects = graph.body(order == "explicit")
    first, second = graph.random.sample(NAMES, 2)
    arrays = {name: (np.arange(COUNT, dtype=np.uint32) * (i + 1)).reshape(SHAPE) for i, name in enumerate(NAMES)}
    for _ in range(5):
        for effect in effects:
            effect(arrays)
        arrays[first], arrays[second] = arrays[second], arrays[first]
    pipeline = {
        "order": order,
        "kernels": [{"code": KERNEL}],
        "buffers": {name: {"type": "uint", "shape": SHAPE, "init": f"i -> i * {i + 1}"}
                    for i, name in enumerate(NAMES)},
        "steps": [{"for": "t in range(5)", "do": [*steps, {"swap": [first, second]}]},
                  *({"save": name, "to": f"{name}.npy"} for name in NAMES)],
    }
    return json.dumps(pipeline, indent=1), arrays


@pytest.mark.parametrize("order", ["inferred", "explicit"])
@pytest.mark.parametrize("seed", range(6))
def test_results_equal_the_model(clpipe, seed, order):
    pipeline, expected = pipeline_and_results(seed, order)
    for index, options in enumerate([[], ["--guard" if seed == 0 else "--serial"]]):
        clpipe.run(pipeline, "--out", index, *options).clean()
        for name, array in expected.items():
            np.testing.assert_array_equal(np.load(clpipe.folder / str(index) / f"{name}.npy"), array, name)
