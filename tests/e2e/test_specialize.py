"""What is specialised and what is not, and that a launch takes a variant only when that fits it."""

import json
import random
import subprocess
import sys

import jsonschema
import pytest
from conftest import ROOT

BUFFERS = """
buffers:
  x: {type: float, shape: 512, init: {random: [1, 2]}}
  y: {like: x, init: {random: [1, 2], seed: 1}}
  count: {type: int, shape: 1, init: 3}
"""
HEAD = "kernel void k(global float* out, global float* in, int n)"
LAUNCH = "{run: k, args: [x, y, 3], global: 64, local: 16}"
SUM = "int i = get_global_id(0); for (int j = 0; j < n; ++j) out[i] += in[i + j];"


def pipeline(code, steps=LAUNCH, more="", **program):
    return f"kernels: [{json.dumps({'code': code, **program})}]{BUFFERS}{more}\nsteps: [{steps}]\n"


def launches(steps):
    for step in steps:
        yield from [step] if "kernel" in step else launches(step.get("steps", []))


def plan(clpipe, text, options=("--specialize",)):
    """For each launch, what `plan` says of its variant."""
    clpipe.write("p.yaml", text)
    report = clpipe("plan", "p.yaml", "--json", "--profile", "nvidia-h100", *options).check(0).json
    return [step.get("specialization") for step in launches(report["steps"])]


def refused(shown):
    """From a parameter, a size or the whole kernel to the reason why it is left alone."""
    if shown["why_not"]:
        return {"kernel": shown["why_not"]}
    return {each["parameter"] or each["kind"]: each["why_not"] for each in shown["assumptions"] if each["why_not"]}


def check_refused(shown, wanted):
    found = refused(shown)
    assert found.keys() == wanted.keys(), found
    assert all(wanted[key] in found[key] for key in wanted), found


def test_plan_says_what_is_assumed_and_what_is_not(clpipe):
    clpipe.write("p.yaml", pipeline(
        f"{HEAD[:-1]}, int t, float f) {{ {SUM} }}",
        "{for: t in range(2), do: {run: k, args: [x, y, 3, t, 1], global: 64, local: 16, offset: 32}}"))
    options = ["plan", "p.yaml", "--specialize", "--profile", "nvidia-h100"]
    clpipe(*options).clean(
        "variant 1: restrict out, restrict in, aligned in, n = 3, local = 16, global = 64 from 32\n",
        "no constant t: it changes from launch to launch", "no constant f: it is not an integer")
    jsonschema.validate(clpipe(*options, "--json").json, json.loads((ROOT / "schemas/report.schema.json").read_text()))


def test_the_innermost_setting_counts(clpipe):
    code = f"{HEAD} {{ {SUM} }}"
    on, off = (LAUNCH.replace("}", f", specialize: {value}}}") for value in ("true", "false"))
    clpipe.write("open.yaml", pipeline(code))
    clpipe.write("closed.yaml", pipeline(code, more="specialize: false"))
    steps = (f"{LAUNCH}, {on}, {off}, {{do: [{LAUNCH}, {off}], specialize: true}}, {{call: open.yaml}},"
             "{call: open.yaml, specialize: true}, {call: closed.yaml, specialize: true}")

    def asked(more, *options):
        return "".join("+" if each else "-" for each in plan(clpipe, pipeline(code, steps, more), options))

    assert asked("") == "-+-+--+-"
    assert asked("specialize: true") == asked("", "--specialize") == "++-+-++-"
    assert asked("specialize: true", "--no-specialize") == "--------"


SHARED = {"out": "shares memory with 'in'", "in": "shares memory with 'out'"}


@pytest.mark.parametrize("steps, wanted", [
    ("{run: k, args: [x, x, 3], global: 1, local: 1}", SHARED),
    ("{run: k, args: ['x[0:256]', 'x[256:512]', 3], global: 64, local: 16}", {}),
    ("{for: t in range(2), do: {run: k, args: ['x[0:256]', 'x[256 - 256 * t:512 - 256 * t]', 3], global: 1, local: 1}}",
     SHARED),
    (f"{{for: t in range(3), do: [{LAUNCH}, {{swap: [x, y]}}]}}", {}),
    ("{run: k, args: [x, y, 'count[0]'], global: 64, local: 16}", {"n": "only a run knows"}),
    ("{run: k, args: [x, y, 3], global: 'count[0]'}", {"local": "driver chooses", "global": "only a run knows"}),
    ("{for: 't in [16, 32]', do: {run: k, args: [x, y, 3], global: t, local: t}}",
     {"local": "changes", "global": "changes"}),
])
def test_bindings(clpipe, steps, wanted):
    check_refused(*plan(clpipe, pipeline(f"{HEAD} {{ {SUM} }}", steps)), wanted)


def test_memory_under_an_image_is_shared_with_it(clpipe):
    code = "kernel void k(global float* out, read_only image1d_buffer_t in) { out[1] = read_imagef(in, 0).x; }"
    shown = plan(clpipe, pipeline(code, "{run: k, args: [x, view], global: 1, local: 1}",
                                  "images: {view: {kind: 1d_buffer, over: x, order: r, type: float, size: 512}}"))
    check_refused(*shown, {"out": "shares memory with 'in'"})


TALKS = {"out": "may exchange data at"}
FUSES = {"kernel": "might fuse the sum at p.yaml:1:"}
MERGES = {"out": "might merge the load", "in": "might merge the load"}
FOLDS = "might fold the operation at p.yaml:1:"


@pytest.mark.parametrize("body, wanted", [
    ("out[i] = in[i]; barrier(CLK_GLOBAL_MEM_FENCE);", TALKS),
    ("out[i] = in[i]; mem_fence(CLK_GLOBAL_MEM_FENCE);", TALKS),
    ("atomic_inc((global int*)out);", TALKS),
    ("((volatile global float*)out)[i] = in[i];", TALKS),
    ("out[i] = *(global float*)((global ulong*)in)[0];", {"out": "cannot be followed", "in": "cannot be followed"}),
    ("goto end; end: out[i] = 0;", {"kernel": "goto"}),
    # Each of these gave other bits on an NVIDIA GPU or on PoCL when it was specialised all the same.
    ("out[i] = n * 0.1f + in[i];", {"n": FOLDS}),
    ("float w = n > 2 ? 3.3f : 7.1f; out[i] = in[i] / w + exp(w);", {"kernel": FOLDS}),
    ("float p = in[i]; for (int j = 0; j < n; ++j) p *= in[j]; out[i] = p - in[0];", FUSES),
    ("out[i] = in[i] * in[0]; out[i] -= in[1];", FUSES),
    ("for (int j = 0; j < n; ++j) { float p = in[i] * in[0]; out[i] += p; }", FUSES),
    ("for (int j = 0; j < n; ++j) out[i] += in[i] / in[0];", FUSES),
    ("out[2 * i] = 1; out[2 * i + 1] = n > 2 ? out[2 * i] : in[i];", MERGES),
    ("for (int j = 0; j < n; ++j) out[i] -= (n > 2 ? in[j] : in[0]) / in[i];", FUSES),
    ("for (int j = 0; j < n; ++j) out[i] += j * in[i] - in[0] * in[j];", FUSES),
    ("for (int k = 0; k < i; ++k) for (int j = 0; j < n; ++j) out[i] += in[j] / in[n];", FUSES),
    ("for (int j = 0; j < n; ++j) out[j] = 2 + fabs(in[1] * in[j]);", FUSES),
    # Other ways to the same end.
    ("float v = in[i]; if (n > 2) v = out[i]; out[i] = v + 1;", MERGES),
    ("if (n > 2) out[i] = 2 * out[i]; else out[i] = 2 * in[i];", MERGES),
    ("if (n > 2) { out[i] = 2 * out[i]; return; } out[i] = 2 * in[i];", MERGES),
    ("out[i] = (n > 2 ? out : in)[i];", MERGES),
    ("out[i] = in[i] / get_local_size(0);", {"local": FOLDS, "global": FOLDS}),
    ("for (int j = 0; j < n; ++j) out[i] += in[j] * sin((float)j);", {"kernel": FOLDS}),
    ("float s = 0; for (int j = 0; j < n; ++j) s += in[j]; out[i] = in[i] / (s + 3);",
     {"n": FOLDS, "local": FOLDS, "global": FOLDS}),
    ("float t[2]; t[0] = n; out[i] = sqrt(t[0]);", {"n": FOLDS}),
    ("for (int j = 0; j < n; ++j) { out[i] += in[j]; out[i] *= in[i]; }", FUSES),
    ("out[i] = in[i] * in[0]; out[i] += in[1] * n;", FUSES),
    ("for (int j = 0; j < n; ++j) out[i] = mix(in[i] * in[0], in[j], out[i]);", FUSES),
    # Their harmless twins.
    ("if (i > n) return; out[i] += n > 2 ? in[0] : in[i];", {}),
    ("out[i] *= in[0]; for (int j = 0; j < n; ++j) out[i] += in[i] * in[j];", {}),
    ("out[i] = in[i] * in[0] - in[1] * in[2];", {}),
    ("float s = 0.0f; for (int j = 0; j < n; ++j) s += in[j]; s /= 3.0f; out[i] = sqrt(s);", {}),
    ("for (int j = 0; j < n; ++j) out[i] += in[j] * j;", {}),
])
def test_bodies(clpipe, body, wanted):
    check_refused(*plan(clpipe, pipeline(f"{HEAD} {{ int i = get_global_id(0); {body} }}")), wanted)


@pytest.mark.parametrize("text, wanted", [
    (pipeline(f"#define DEFINE {HEAD} {{ {SUM} }}\nDEFINE"), {"kernel": "a macro makes its body"}),
    (pipeline(f"#define INT(x) int x\nkernel void k(global float* out, global float in[], INT(n)) {{ {SUM} }}"),
     {"in": "as an array", "n": "a macro declares it"}),
    (pipeline(f"{HEAD} {{ {SUM} }} kernel void other(global float* a) {{ k(a, a, 1); }}"), {"kernel": "also called"}),
    (pipeline(f"{HEAD} {{ {SUM} }}", options="-cl-fast-relaxed-math"), {"kernel": "rearrange"}),
    (pipeline(f"{HEAD} {{\n#ifdef __NV_CL_C_VERSION\n{SUM}\n#endif\n}}"), {"kernel": "only the driver knows"}),
    (pipeline(f"{HEAD} {{ out[get_global_id(0)] = get_group_id(0); }}", "{run: k, args: [x, y, 3], global: 64}"),
     {"kernel": "the driver might choose others"}),
    (pipeline(f"global int total; {HEAD} {{ {SUM} }}", more="allow: [language-version, missing-feature]", std="CL2.0"),
     {"kernel": "variables"}),
], ids=["macro body", "macro parameter", "called", "options", "vendor", "groups", "variables"])
def test_sources(clpipe, text, wanted):
    check_refused(*plan(clpipe, text), wanted)


def test_variants_are_shared_and_bounded(clpipe):
    def shown(values):
        return plan(clpipe, pipeline(f"{HEAD} {{ {SUM} }}", ", ".join(LAUNCH.replace("3", str(n)) for n in values)))

    assert [each["variant"] for each in shown([1, 2, 1, 3, 4])] == [1, 2, 1, 3, 4]
    assert [(each["variant"], *refused(each)) for each in shown([1, 2, 3, 4, 5])] == [(1, "n")] * 5


def test_a_launch_takes_the_variant_only_when_it_fits(clpipe):
    """The loop is too long for the forecast, which therefore never sees the second launch."""
    clpipe.write("tell.cl", """
        kernel void tell(global int* out, const int n);
        kernel void __attribute__((reqd_work_group_size(1, 1, 1)))
        tell(global int* out, int n) {
            int was_constant = __builtin_constant_p(n);
            int* own = &n;
            *own += __LINE__;
            out[0] = 1000 * was_constant + n;
        }""")
    text = """
        kernels: [{code: '#include "tell.cl"'}]
        buffers: {x: {type: int, shape: 1}}
        steps:
          - for: t in range(100001)
            do:
              if: t % 100000 == 0
              do: [{run: tell, args: [x, t // 100000 - 7], global: 1}, {print: "got ${x[0]}."}]
        """
    clpipe.run(text, "--specialize").clean("got 999.\ngot 0.")


def test_the_plain_kernel_runs_if_the_variant_does_not_build(clpipe):
    """The pragma has to be first in its block."""
    text = pipeline(f"{HEAD} {{\n#pragma OPENCL FP_CONTRACT OFF\nout[0] = n; }}",
                    "{run: k, args: [x, y, 3], global: 1}, {assert: 'x[0] == 3'}", "specialize: true")
    clpipe.run(text).clean()
    clpipe("plan", "p.yaml").clean("not specialised: the device's compiler refuses the variant")


def test_findings_cite_the_source_as_written(clpipe):
    for body, options, status in [("out[0] = nothing;", [], 2), ("out[(int)in[0] + 600] = n;", ["--sanitize"], 1)]:
        text = pipeline(f"{HEAD} {{ {body} }}", "{run: k, args: [x, y, 3], global: 1}")
        plain, specialised = (clpipe.run(text, *options, *more, "--json").check(status).json["diagnostics"]
                              for more in ([], ["--specialize"]))
        assert plain and plain == specialised


def test_diff_finds_a_kernel_that_can_tell(clpipe):
    clpipe.write("p.yaml", pipeline(f"{HEAD} {{ out[0] = __builtin_constant_p(n); }}",
                                    "{run: k, args: [x, y, 3], global: 1, local: 1}", "specialize: true"))
    clpipe("diff", "p.yaml", "--against-specialized").check(1, "with plain kernels", "with specialised kernels")


def test_the_benchmark_runs_and_its_kernels_are_specialised(clpipe):
    clpipe.write("p.yaml", pipeline(f"{HEAD} {{ {SUM} }}", LAUNCH + ", {save: x, to: x.bin}"))
    command = [sys.executable, "-B", ROOT / "bench/specialize.py", "p.yaml",
               "--clpipe", clpipe.binary, "--device", "cpu"]
    table = subprocess.run(command, cwd=clpipe.folder, env=clpipe.env, capture_output=True, text=True, check=True)
    assert "\n| p | " in table.stdout and "Geometric mean" in table.stdout
    for case in ("product", "gram", "row_norms", "column_sums", "rotate_rows", "stencil"):
        clpipe("plan", ROOT / "bench/specialization/kernels.yaml", "--case", case, "--specialize",
               "--profile", "nvidia-h100").clean("variant 1: restrict c")


class Generator:
    """Kernels without races, since a work-item writes only its own 8 elements and reads no other's."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def element(self, pointers, counters):
        index = self.random.choice(["0", "1", "n", "t", "get_local_size(0) / 4", *counters, *counters])
        return f"{self.random.choice(pointers)}[8 * i + {index}]"

    def value(self, depth, counters):
        pick = self.random.choice
        if depth == 0:
            return pick([self.element("abc", counters)] * 8
                        + ["s", "s", "f", "0.1f", f"(float){pick(['n', 't', 'i', *counters])}"])
        left, right = self.value(depth - 1, counters), self.value(self.random.randrange(depth), counters)
        return pick([f"({left} + {right})", f"({left} - {right})", f"{left} * {right}", f"{left} * {right}",
                     f"{left} / (2 + fabs({right}))", f"sin({left})", f"(n > t ? {left} : {right})"])

    def statement(self, counters):
        pick = self.random.choice
        kind = self.random.randrange(10)
        if kind < 4 and len(counters) < 2:
            j = f"j{len(counters)}"
            inside = " ".join(self.statement([*counters, j]) for _ in range(pick([1, 1, 2])))
            return f"for (int {j} = 0; {j} < {pick(['n', 'n', 't', '2 * n'])}; ++{j}) {{ {inside} }}"
        if kind == 4 and not counters:
            return (f"b[8 * i] = {self.value(1, [])}; barrier(CLK_GLOBAL_MEM_FENCE); s = b[8 * (i ^ 1)];"
                    "barrier(CLK_GLOBAL_MEM_FENCE);")
        if kind == 5:
            test = pick(["n > t", "n > 2", "i % 4 < n", "s > 1"])
            first, second = self.assignment(counters), self.assignment(counters)
            return pick([f"if ({test}) {first}", f"if ({test}) {first} else {second}"])
        return self.assignment(counters)

    def assignment(self, counters):
        pick = self.random.choice
        target = pick(["s", self.element("a", counters), self.element("ab", counters)])
        return f"{target} {pick(['=', '+=', '+=', '-=', '*='])} {self.value(pick([0, 1, 1, 2]), counters)};"

    def kernel(self, name):
        """Its code and its steps. It starts from fresh data, so that another's overflow hides nothing."""
        body = "\n  ".join(self.statement([]) for _ in range(self.random.choice([1, 2, 3])))
        code = (f"kernel void {name}(global float* a, global float* b, global float* c, const int n, int t, float f)"
                f" {{\n  int i = get_global_id(0); float s = 0;\n  {body}\n  a[8 * i + 7] += s;\n}}\n")
        arguments = [*self.random.choice(["xyz", "xyz", "xyz", "xxz", "xyx", "xyy"]), self.random.randint(1, 4)]
        fills = [{"fill": each, "with": {"random": [0.5, 1.5], "seed": self.random.randrange(999)}} for each in "xyz"]
        run = {"run": name, "args": [*arguments, "t", 0.3], "global": 64, "local": 16}
        return code, [*fills, {"for": "t in range(1, 3)", "do": [run, {"swap": ["x", "y"]}]}]


def pipeline_of(kernels):
    return json.dumps({"kernels": [{"code": "".join(code for code, _ in kernels)}],
                       "buffers": {name: {"type": "float", "shape": 512} for name in "xyz"},
                       "steps": [step for _, steps in kernels for step in steps]})


def test_generated_kernels_give_the_same_bits(clpipe):
    generator = Generator(16)
    kernels = [generator.kernel(f"k{k}") for k in range(40)]
    shown = plan(clpipe, pipeline_of(kernels))
    clpipe.write("p.yaml", pipeline_of([kernel for kernel, each in zip(kernels, shown) if each["variant"]][:12]))
    clpipe("diff", "p.yaml", "--against-specialized", "--no-cache").clean("no difference after any of 60 commands")
