"""Random pipelines give the results of a NumPy model, however their steps are spread over queues and devices.

CLPIPE_RANDOM_SEEDS=500 tries more of them than the default.
"""

import json
import math
import os
import random
from collections import namedtuple

import numpy as np
import pytest
from conftest import TWO_DEVICES, faulty

SEEDS = int(os.environ.get("CLPIPE_RANDOM_SEEDS", 10))
BUFFERS = "abcde"
IMAGES = "mn"
PIXELS = (8, 8, 4)
# Sub-buffers start at multiples of this many elements, which every device's alignment allows.
ALIGNED = 128
# A kernel dawdles before it starts, so that a step which fails to wait for it overtakes it.
KERNELS = """
uint dawdle(uint x, uint turns) {
  for (uint i = 0; i < turns; ++i) x = x * x + 1013904223u;
  return turns > 0 && x == 2 ? 1 : 0;  // never 2: squares are 0 or 1 modulo 4
}
kernel void blend(global const uint* src, global uint* dst, uint k, uint turns) {
  size_t i = get_global_id(0);
  k += dawdle(k, i == 0 ? turns : 0);
  dst[i] = 3 * dst[i] + src[i] + k;
}
kernel void mirror(read_only image2d_t src, write_only image2d_t dst, uint k, uint turns) {
  int x = get_global_id(0), y = get_global_id(1);
  k += dawdle(k, x + y == 0 ? turns : 0);
  write_imageui(dst, (int2)(y, x), read_imageui(src, (int2)(x, y)) + k);
}
kernel void smear(global const uint* src, global uint* dst, uint k, uint turns) {
  int i = get_group_id(0) * get_local_size(0) + get_local_id(0), n = get_global_size(0);
  k += dawdle(k, i == 0 ? turns : 0);
  dst[i] = src[max(i - 3, 0)] + 2 * src[min(i + 1, n - 1)] + get_num_groups(0) + k;
}
size_t from_the_end(void) { return get_global_size(0) - 1 - get_global_id(0); }
kernel void flip_some(global const uint* src, global uint* dst, uint k, uint turns) {
  size_t i = get_global_id(0);
  k += dawdle(k, i == 0 ? turns : 0);
  if (src[i] % 2 == 0) dst[from_the_end()] = src[i] + k;
}
kernel void sink(read_only image2d_t src, write_only image2d_t dst, uint k, uint turns) {
  int x = get_global_id(0), y = get_global_id(1);
  k += dawdle(k, x + y == 0 ? turns : 0);
  write_imageui(dst, (int2)(x, y), read_imageui(src, (int2)(x, max(y - 1, 0))) + k);
}
"""
DEVICES = {"left": 0, "right": 1, "third": 0}
MODES = {
    "default": ([], {}),
    "serial": (["--serial"], {}),
    "guard": (["--guard"], {}),
    "staged": ([], {"CLPIPE_STAGED_TRANSFERS": "1"}),
}

# `effect` changes a model. `reads` and `writes` are names.
Step = namedtuple("Step", "keys effect reads writes")


class Model:
    def __init__(self, shape):
        self.arrays = {}
        for i, name in enumerate(BUFFERS + IMAGES):
            form = PIXELS if name in IMAGES else shape
            self.arrays[name] = (np.arange(math.prod(form), dtype=np.uint32) * (i + 1)).reshape(form)
        self.variables = {}
        self.files = {}
        self.printed = []

    def value(self, text):
        """Integer expressions of variables read the same in Python."""
        return eval(str(text), {}, self.variables)


class Part:
    """A slice of a resource: one range for each axis, or a single flat one. A start is an expression."""

    def __init__(self, name, starts, sides):
        self.name, self.starts, self.sides = name, starts, sides
        self.size = math.prod(sides)

    def __str__(self):
        return f"{self.name}[{', '.join(f'{a}:{a} + {n}' for a, n in zip(self.starts, self.sides))}]"

    def of(self, model):
        array = model.arrays[self.name]
        where = tuple(slice(model.value(a), model.value(a) + n) for a, n in zip(self.starts, self.sides))
        return (array.reshape(-1) if len(where) == 1 else array)[where]

    def assign(self, model, values):
        self.of(model)[...] = np.reshape(values, self.sides)


class Maker:
    """Makes steps, each with its effect on the model."""

    def __init__(self, seed, explicit, places):
        self.random = random.Random(seed)
        self.places = places
        self.explicit = explicit
        # From 1 MiB a transfer is mapped, and from 16 MiB it is staged.
        scale = 4096 if seed % 50 == 49 else 512 if seed % 10 == 9 else 1
        self.shape = self.random.choice([(32, 32 * scale), (4, 2, 4, 32 * scale)])
        self.count = math.prod(self.shape)
        self.made = 0
        self.loops = []
        # The files that are sure to be there, with the sides of their data.
        self.saved = []
        self.swapped = []

    def fresh(self, prefix):
        self.made += 1
        return f"{prefix}{self.made}"

    def number(self, below):
        """Sometimes it changes from pass to pass."""
        start = self.random.randrange(below)
        if not self.loops or self.random.random() < 0.5:
            return start
        return f"({self.random.choice(self.loops)} + {start}) % {below}"

    def part(self, name, sides):
        shape = PIXELS if name in IMAGES else [self.count] if len(sides) == 1 else self.shape
        return Part(name, [self.number(extent - side + 1) for side, extent in zip(sides, shape)], sides)

    def any_part(self, names=BUFFERS + IMAGES):
        name = self.random.choice(names)
        if name in IMAGES:
            return self.part(name, [self.random.choice([1, 3, 8]), self.random.choice([2, 8]), 4])
        sides = [self.random.choice([1, 2, extent // 2, extent, extent]) for extent in self.shape]
        return self.part(name, self.random.choice([sides, [math.prod(sides)]]))

    def as_large(self, other):
        """A part of another resource with as many elements."""
        if other.name in IMAGES and self.random.random() < 0.3:
            return self.part(IMAGES.replace(other.name, ""), other.sides)
        forms = [[other.size]]
        if other.name in BUFFERS:
            forms += [sides for sides in (other.sides, other.sides[-2::-1] + other.sides[-1:])
                      if all(side <= extent for side, extent in zip(sides, self.shape))]
        return self.part(self.random.choice(BUFFERS.replace(other.name, "")), self.random.choice(forms))

    def turns(self):
        return self.random.choice([0, 300_000])

    def launch(self):
        size = self.random.choice([ALIGNED, self.count // 2, self.count])
        src, dst = (Part(name, [f"({self.number((self.count - size) // ALIGNED + 1)}) * {ALIGNED}"], [size])
                    for name in self.random.sample(BUFFERS, 2))
        k, i = self.number(100), np.arange(size)
        results = {
            "blend": lambda a, b, k: 3 * b + a + k,
            "smear": lambda a, b, k: a[np.maximum(i - 3, 0)] + 2 * a[np.minimum(i + 1, size - 1)] + size // 32 + k,
            "flip_some": lambda a, b, k: np.where(a % 2 == 0, a + k, b[::-1])[::-1],
        }
        kernel = self.random.choice(list(results)) if self.places else "blend"
        return Step({"run": kernel, "args": [str(src), str(dst), k, self.turns()], "global": size, "local": 32},
                    lambda m: dst.assign(m, results[kernel](src.of(m), dst.of(m), np.uint32(m.value(k)))),
                    {src.name}, {dst.name})

    def image_launch(self):
        (src, dst), k = self.random.sample(IMAGES, 2), self.number(100)
        kernel = self.random.choice(["mirror", "sink"]) if self.places else "mirror"

        def effect(m):
            moved = m.arrays[src].transpose(1, 0, 2) if kernel == "mirror" else m.arrays[src][[0, *range(7)]]
            m.arrays[dst][...] = moved + np.uint32(m.value(k))

        return Step({"run": kernel, "args": [src, dst, k, self.turns()], "global": [8, 8], "local": [4, 4]},
                    effect, {src}, {dst})

    def devices(self):
        """One name, a list or weights."""
        names = self.random.sample(list(DEVICES), self.random.choice([1, 1, 2, 2, 3]))
        return self.random.choice([names, {name: self.random.choice([1, 2, 5]) for name in names}])

    def fill(self):
        target, k, other = self.any_part(), self.number(100), self.random.choice(BUFFERS)
        i = np.arange(target.size)
        data, values, reads = self.random.choice([
            (k, lambda m: 0 * i + m.value(k), set()),
            (f"i -> 7 * i + {k}", lambda m: 7 * i + m.value(k), set()),
            (f"i -> {other}[(3 * i + {k}) % {self.count}] // 2",
             lambda m: m.arrays[other].reshape(-1)[(3 * i + m.value(k)) % self.count] // 2, {other}),
        ])
        return Step({"fill": str(target), "with": data}, lambda m: target.assign(m, values(m)), reads, {target.name})

    def copy(self):
        first = self.any_part()
        src, dst = self.random.sample([first, self.as_large(first)], 2)
        return Step({"copy": str(src), "to": str(dst)}, lambda m: dst.assign(m, src.of(m)), {src.name}, {dst.name})

    def swap(self):
        a, b = self.random.sample(self.random.choice([BUFFERS, BUFFERS, IMAGES]), 2)
        self.swapped.append({a, b})
        return Step({"swap": [a, b]}, lambda m: m.arrays.update({a: m.arrays[b], b: m.arrays[a]}), set(), set())

    def save(self):
        source, file = self.any_part(BUFFERS), self.fresh("f") + ".npy"
        self.saved.append((file, source.sides))
        return Step({"save": str(source), "to": file}, lambda m: m.files.update({file: source.of(m).copy()}),
                    {source.name}, set())

    def load(self):
        if not self.saved:
            return self.save()
        file, sides = self.random.choice(self.saved)
        target = self.part(self.random.choice(BUFFERS), sides)
        return Step({"fill": str(target), "with": {"file": file}}, lambda m: target.assign(m, m.files[file]),
                    set(), {target.name})

    def append(self):
        source, file = self.part(self.random.choice(BUFFERS), [24]), self.random.choice(["log0.npy", "log1.npy"])

        def effect(m):
            m.files[file] = np.concatenate([m.files.get(file, np.zeros(0, np.uint32)), source.of(m)])

        return Step({"save": str(source), "to": file, "append": True}, effect, {source.name}, set())

    def show(self):
        source = self.any_part()
        return Step({"print": f"${{sum({source})}}"}, lambda m: m.printed.append(source.of(m).sum(dtype=np.uint64)),
                    {source.name}, set())

    def condition(self):
        """Its text, its truth in a model, and the names that it reads."""
        name, at = self.random.choice(BUFFERS), self.number(self.count)
        if self.random.random() < 0.5:
            return f"{at} % 3 > 0", lambda m: m.value(at) % 3 > 0, set()
        return f"{name}[{at}] % 3 > 0", lambda m: m.arrays[name].flat[m.value(at)] % 3 > 0, {name}

    def conditional(self, depth):
        known_files = len(self.saved)
        step, (text, holds, reads) = self.step(depth - 1), self.condition()
        del self.saved[known_files:]
        if "if" in step.keys:
            return step
        return Step({"if": text, **step.keys}, lambda m: holds(m) and step.effect(m), step.reads | reads, step.writes)

    def loop(self, depth):
        variable, passes = self.fresh("t"), self.random.choice([0, 2, 3])
        self.loops.append(variable)
        body = self.block(6, depth - 1)
        self.loops.pop()

        def effect(m):
            for m.variables[variable] in range(passes):
                body.effect(m)

        return body._replace(keys={"for": f"{variable} in range({passes})", **body.keys}, effect=effect)

    def until(self, depth):
        counter, body, (text, holds, reads) = self.fresh("k"), self.block(4, depth - 1), self.condition()

        def effect(m):
            for _ in range(3):
                body.effect(m)
                if holds(m):
                    break

        loop = {"do": [*body.keys["do"], {"set": {counter: f"{counter} + 1"}}],
                "until": f"{counter} == 3 or {text}", "max": 3}
        return Step({"do": [{"set": {counter: 0}}, loop]}, effect, body.reads | reads, body.writes)

    def step(self, depth):
        if depth > 0 and self.random.random() < 0.3:
            group = [lambda depth: self.block(3, depth - 1)]
            return self.random.choice([self.loop, self.until, self.conditional, self.conditional] + group)(depth)
        kinds = {self.launch: 10, self.image_launch: 2, self.fill: 4, self.copy: 5, self.swap: 2, self.save: 1,
                 self.load: 1, self.append: 1, self.show: 1}
        step = self.random.choices(list(kinds), kinds.values())[0]()
        if {"run", "fill", "copy"} & set(step.keys) and self.random.random() < 0.1:
            step.keys["queue"] = self.random.choice(["one", "two"])
        if self.places and self.random.random() < (0.9 if "run" in step.keys else 0.3):
            if {"run", "fill", "copy"} & set(step.keys):
                step.keys["device"] = self.devices()
        return step

    def block(self, length, depth):
        known_files, first_swap = len(self.saved), len(self.swapped)
        steps = [self.step(depth) for _ in range(length)]
        del self.saved[known_files:]
        if self.explicit:
            self.add_events(steps, self.swapped[first_swap:])

        def effect(m):
            for step in steps:
                step.effect(m)

        return Step({"do": [step.keys for step in steps]}, effect, set().union(*(step.reads for step in steps)),
                    set().union(*(step.writes for step in steps)))

    def add_events(self, steps, swaps):
        """Gives each step an `after` for the earlier ones that it may conflict with, unless that is implied."""
        def or_swapped(names):
            for pair in swaps * len(swaps):
                names = names | pair if names & pair else names
            return names

        ancestors = []
        for index, step in enumerate(steps):
            step.keys.update(id=self.fresh("s"), after=[])
            reads, writes, follows = or_swapped(step.reads), or_swapped(step.writes), set()
            for i in reversed(range(index)):
                if i not in follows and (steps[i].writes & (reads | writes) or steps[i].reads & writes):
                    step.keys["after"].append(steps[i].keys["id"])
                    follows |= {i} | ancestors[i]
            ancestors.append(follows)


def pipeline_and_model(seed, order, places=False):
    maker = Maker(seed, order == "explicit", places)
    body = maker.block(40 if maker.count < 1 << 16 else 12, 3)
    model = Model(maker.shape)
    body.effect(model)
    model.files.update({f"{name}.npy": array for name, array in model.arrays.items()})
    init = {name: f"i -> i * {i + 1}" for i, name in enumerate(BUFFERS + IMAGES)}
    pipeline = {
        "order": order,
        "devices": DEVICES if places else {},
        "kernels": [{"code": KERNELS}],
        "buffers": {name: {"type": "uint", "shape": maker.shape, "init": init[name]} for name in BUFFERS},
        "images": {name: {"order": "rgba", "type": "unsigned_int32", "size": [8, 8], "init": init[name]}
                   for name in IMAGES},
        "steps": [*body.keys["do"], *({"save": name, "to": f"{name}.npy"} for name in BUFFERS + IMAGES)],
    }
    return json.dumps(pipeline, indent=1), model


def run_and_compare(clpipe, pipeline, model, mode, more_env):
    options, env = MODES[mode]
    clpipe.write(f"{mode}/p.yaml", pipeline)
    result = clpipe("run", f"{mode}/p.yaml", "--out", mode, *options, env=env | more_env).clean()
    assert [int(line) for line in result.stdout.splitlines() if line.isdigit()] == model.printed, mode
    assert {path.name for path in (clpipe.folder / mode).glob("*.npy")} == set(model.files), mode
    for file, array in model.files.items():
        np.testing.assert_array_equal(np.load(clpipe.folder / mode / file), array, f"{file} in {mode} mode")


@pytest.mark.parametrize("order", ["inferred", "explicit"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_results_equal_the_model(clpipe, seed, order):
    pipeline, model = pipeline_and_model(seed, order)
    for mode in ["default", "staged", "guard" if seed % 2 else "serial"]:
        run_and_compare(clpipe, pipeline, model, mode, {})


@pytest.mark.parametrize("seed", range(SEEDS))
def test_results_on_several_devices_equal_the_model(clpipe, seed):
    pipeline, model = pipeline_and_model(seed, "explicit" if seed % 3 == 2 else "inferred", places=True)
    for mode in ["default", ["staged", "guard", "serial", "guard"][seed % 4]]:
        run_and_compare(clpipe, pipeline, model, mode, TWO_DEVICES)


def test_a_dropped_transfer_is_noticed(clpipe):
    """Not each one is: later steps may overwrite all that came of it."""
    pipeline, model = pipeline_and_model(0, "inferred", places=True)
    run_and_compare(clpipe, pipeline, model, "default", TWO_DEVICES | faulty(FAULT_DROP="clEnqueueWriteBuffer:0"))
    with pytest.raises(AssertionError, match="Arrays are not equal|default"):
        for write in range(20, 30):
            drop = faulty(FAULT_DROP=f"clEnqueueWriteBuffer:{write}")
            run_and_compare(clpipe, pipeline, model, "default", TWO_DEVICES | drop)
