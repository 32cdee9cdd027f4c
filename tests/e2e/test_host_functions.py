"""C and C++ functions as steps."""

import json
import random
import subprocess
import textwrap

import pytest
from offline import check_twins, offline, validate

STRUCTS = '#include "clpipe/structs.h"\n'


def with_host(code, rest, settings=""):
    return f"host:\n  - {{{settings} code: {json.dumps(code)}}}\n{textwrap.dedent(rest)}"


def one_call(code, args="a", buffer="type: int, shape: 4, init: 1", after="", settings=""):
    return with_host(code, f"buffers: {{a: {{{buffer}}}}}\nsteps: [{{run: f, args: [{args}]}}, {after}]\n", settings)


LOOP = with_host("void add(const int* from, int* to, int n, int t) { while (n--) to[n] = from[n] + t; }", """
    params: {passes: 50, shift: 0}
    kernels: [{code: "kernel void bump(global const int* from, global int* to) { *to = *from + 1; }"}]
    buffers: {a: {type: int, shape: 1, init: 0}, b: {like: a}, c: {like: a}}
    steps:
      - for: t in range(passes)
        do:
          - {id: bump, run: bump, args: [a, b], global: 1}
          - {id: add, run: add, args: {from: b, to: c, n: 1, t: t + shift}}
          - swap: [a, c]
      - {expect: a, equals: passes * (passes + 1) // 2}
    """)


@pytest.mark.parametrize("options", [[], ["--guard"], ["--check-nan"], ["--set", "passes=3000"]])
def test_it_takes_turns_with_a_kernel(clpipe, options):
    clpipe.run(LOOP, *options).clean("passed")


def test_the_sanitizer_sees_what_it_writes(clpipe):
    clpipe.run(LOOP, "--sanitize", "--set", "passes=3").clean("passed", "not checked: the memory accesses of host")


def test_plan_diff_and_bench_know_it(clpipe):
    step = offline(clpipe, "plan", LOOP, "--json").json["steps"][1]["steps"][1]
    assert (step["kind"], step["count"], "global" in step) == ("host", 50, False)
    assert "reads 'b' after it is written" in [edge["text"] for edge in step["edges"]]
    clpipe("diff", "p.yaml", "--against-set", "shift=1").check(1, "step 'add' is the first to differ")
    clpipe("bench", "p.yaml").clean("add")


def test_explicit_order_needs_its_edges(clpipe):
    check_twins(clpipe, LOOP.replace("id: add,", "id: add, after: [@],") + "order: explicit", "bump", "",
                "missing-event")


@pytest.mark.parametrize("options", [[], ["--sanitize"]])
def test_slices_alias_as_pointers_do(clpipe, options):
    clpipe.run(one_call("""#include <stddef.h>
        int f(const int* x, int* y, int* empty, int* none) {
          y[0] = 7;
          return y - x != 1 || x[1] != 7 || empty || none;
        }""", "'a[1:3]', 'a[2:4]', 'a[2:2]', nullptr", after="{expect: a, equals: [1, 1, 7, 1]}"), *options).check(0)


@pytest.mark.parametrize("c_type, ours, value", [
    ("char", "char", -3), ("uint8_t", "uchar", 200), ("bool", "uchar", 1), ("size_t", "ulong", 2**63),
    ("long", "long", -2**40), ("long long", "long", -5), ("double", "double", 0.1), ("cl_float4", "float4", 2),
    ("half", "half", 1.5), ("double3", "double3", 4)])
def test_c_types_have_their_opencl_names(clpipe, c_type, ours, value):
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdbool", "stddef", "stdint", "CL/cl_platform"))
    clpipe.run(one_call(f"{headers}{STRUCTS}void f({c_type} a[], {c_type} v) {{ a[0] = v; }}", f"a, {value}",
                        f"type: {ours}, shape: 1", f"{{expect: a, equals: {value}}}")).clean()


def test_random_structs_have_the_kernels_layouts(clpipe):
    """The function takes each struct by value and copies it field by field, at the offsets of its compiler."""
    pick = random.Random(3)
    types = [f"{lane}{count}" for lane in ("char", "ushort", "int", "long", "half", "float", "double")
             for count in ("", "", "", 2, 3, 4, 8, 16)]
    structs, code, buffers, steps = {}, STRUCTS, {}, []
    for n in range(24):
        fields = {f"f{i}": pick.choice(types + [*structs][:4] * 3) + pick.choice(["", "", "[3]"])
                  for i in range(pick.randint(1, 4))}
        structs[f"S{n}"] = {"fields": fields, "packed": pick.random() < 0.3} | pick.choice([{}, {}, {"align": 32}])
        copies = "".join(f"__builtin_memcpy(&to->{name}, &from.{name}, sizeof from.{name});" for name in fields)
        code += f"void f{n}(S{n} from, S{n}* to) {{ {copies} }}\n"
        buffers |= {f"a{n}": {"type": f"S{n}", "shape": 1, "init": {"random": [1, 100]}}, f"b{n}": {"like": f"a{n}"}}
        steps += [{"run": f"f{n}", "args": [f"a{n}[0]", f"b{n}"]}, {"expect": f"b{n}", "equals": f"a{n}"}]
    clpipe.run(json.dumps({"structs": structs, "host": {"code": code}, "buffers": buffers, "steps": steps})).clean()


@pytest.mark.parametrize("code, args, right, wrong, found, phrase", [
    ("void f(@* a) {}", "a", "int", "unsigned", "element-type", "'a' holds int, but 'a' points to uint"),
    ("void f(int* a, @ n) {}", "a, 300", "short", "char", "value-does-not-fit", "300"),
    ("void f(int* a @) {}", "a", "", ", int n", "unbound-argument", "the function is f(int* a, int n)"),
    ("@ f(int* a) { return 0; }", "a", "int", "float", "host-signature", "returns float"),
    ("@ void f(int* a) {}", "a", "", "static", "host-signature", "is static"),
    ("extern \"C\" void g() {} @ void f(int* a) {}", "a", 'extern \\"C\\"', "", "host-signature", "C++ linkage"),
    ("void f(int* @ x, const int* y) {}", "'a[0:2]', 'a[1:3]'", "", "restrict", "restrict-alias", "function writes"),
    ("void f(int* a) { a[0] = @; }", "a", "1", "SIZE", "compile-error", "this entry of `host`"),
    ("#include \"@.h\"\nvoid f(int* a) {}", "a", "stdio", "absent", "missing-include", "absent.h")])
def test_a_mistake_is_found_with_no_compiler(clpipe, code, args, right, wrong, found, phrase):
    clpipe.env["PATH"] = ""
    check_twins(clpipe, one_call(code, args), right, wrong, found, phrase, status=0 if "alias" in found else 2)


def test_a_struct_of_its_own_must_agree(clpipe):
    pipeline = one_call("typedef struct { int id; @ mass; } Own; void f(Own* a) {}", buffer="type: Body, shape: 2")
    check_twins(clpipe, pipeline + "structs: {Body: {id: int, mass: float}}", "float", "double", "struct-layout",
                "differs from the host source's")


@pytest.mark.parametrize("body, t, right, wrong", [
    ("@ return *a; return 0;", 1, "if (t > 1)", ""), ("return t > 1 @ *a;", 1, "&&", "&"),
    ("int sum = 0; while (t--) sum += a[t]; return sum;", "@", 0, 1)])
def test_const_reads_what_must_have_been_written(clpipe, body, t, right, wrong):
    check_twins(clpipe, one_call(f"int f(const int* a, int t) {{ {body} }}", f"a, {t}", "type: int, shape: 1"),
                right, wrong, "never-written", "the function reads it through 'a'")


def test_only_a_kernel_has_a_range(clpipe):
    check_twins(clpipe, LOOP.replace("id: add,", "id: add, @"), "", "global: 1,", "unknown-key", "has no range")
    check_twins(clpipe, LOOP.replace("global: 1", "@"), "global: 1", "", "missing-key", "needs `global`")


def test_a_name_shared_with_a_kernel(clpipe):
    check_twins(clpipe, with_host("void f(int* a) {}", """
        kernels: [{code: "kernel void f(global int* a) {}"}]
        buffers: {a: {type: int, shape: 1}}
        steps: [{run: "@f", args: [a]}]""", "name: cpu,"), "cpu.", "", "ambiguous-kernel", "`kernels` and `host`")


@pytest.mark.parametrize("body, status, phrase", [
    ("return 5;", 1, "f returned 5"), ("*(volatile int*)0 = 1;", 3, "signal 11"), ("abort();", 3, "signal 6"),
    ("exit(0);", 3, "exit status 0"), ("for (;;) {}", 3, "the timeout")])
def test_a_failure_names_the_step(clpipe, body, status, phrase):
    result = clpipe.run(one_call(f"#include <stdlib.h>\nint f(int* a) {{ {body} return 0; }}", after="{print: a}") +
                        "timeout: 0.5")
    assert result.check(status, phrase, "p.yaml:4:15").stdout == ""


def test_guard_bands_and_poison_watch_it(clpipe):
    clpipe.run(one_call("void f(int* a) { a[4] = 0; }"), "--guard").check(1, "buffer-overrun", "wrote a[4]")
    clpipe.write("p.yaml", one_call("void f(int* a) { *a = 0; }", "a", "type: int, shape: 2", "{expect: a, equals: 0}"))
    clpipe("test", "p.yaml").check(1, "marks undefined memory")


def test_output_keeps_its_order(clpipe):
    result = clpipe.run(with_host('#include <stdio.h>\nvoid say(int t) { printf("h%d ", t); }', """
        kernels: [{code: 'kernel void k(int t) { printf("k%d ", t); }'}]
        steps:
          - for: t in range(3)
            do: [{run: k, args: [t], global: 1}, {run: say, args: [t]}, {run: k, args: [9], global: 1}, {print: t}]"""))
    assert result.clean().stdout == "".join(f"k{t} h{t} k9 t = {t}\n" for t in range(3))


def test_cpp_with_statics_that_start_over(clpipe):
    clpipe.write("f.cpp", """
        inline int& calls() { static int count; return count; }
        namespace app {
        struct Pair { int a, b; };
        extern "C" void f(int* out, Pair pair) { *out = ++calls() + pair.b; }
        }""")
    clpipe.write("p.yaml", """
        host: f.cpp
        buffers: {a: {type: int, shape: 1}}
        steps: [{for: t in range(2), do: {run: f, args: [a, {a: 0, b: 10}]}}, {expect: a, equals: 12}]
        cases: [{name: first}, {name: second}]""")
    clpipe("test", "p.yaml", "--jobs", "1").clean("2 passed")
    clpipe.run(one_call('extern "C" void f(int*) { throw 1; }')).check(3, "crashed with step 'run f'")


def test_openmp_and_names_that_the_c_library_has(clpipe):
    pipeline = one_call("""#include <math.h>
        #include <omp.h>
        __attribute__((noinline)) int nice(int x) { return cbrt(x); }
        void f(int* a) {
        #pragma omp parallel num_threads(4)
          a[omp_get_thread_num()] = nice(9 * *(volatile int*)&a[omp_get_thread_num()]);
        }""", after="{expect: a, equals: 2}", settings="options: -fopenmp,")
    validate(clpipe, pipeline).clean()
    clpipe.write("p.yaml", pipeline + "cases: [{name: first}, {name: second}]")
    clpipe("test", "p.yaml", "--jobs", "1").clean("2 passed")


def test_the_compiler_has_the_last_word(clpipe):
    clpipe.write("f.c", "void f(int* a) {\r\n\ta[0] = nothing;\r\n}\r\n")
    clpipe.run("host: f.c").check(2, "compile-error", "f.c:2:9", "'nothing'")
    unlinked = one_call("void g(void); void f(int* a) { g(); }")
    clpipe.run(unlinked, "--sanitize").check(2, "compile-error", "undefined", "-lNAME")


def test_options_are_for_the_users_code_and_start_at_its_folder(clpipe):
    clpipe.write("sub/real.h", "typedef int real;")
    clpipe.write("sub/p.yaml", one_call(STRUCTS + "void f(real* a, int4 v) { *a = v.w; }", "a, 3",
                                        after="{save: a, to: a.txt}",
                                        settings="options: -std=c89 -Wall -Wextra -pedantic -Werror -include real.h,"))
    clpipe("run", "sub/p.yaml").clean()
    assert (clpipe.folder / "a.txt").read_text().split() == ["3", "1", "1", "1"]


def test_the_cache_follows_every_header(clpipe):
    clpipe.write("cc", '#!/bin/sh\necho >> calls\nexec cc "$@"\n').chmod(0o755)
    clpipe.env |= {"CC": "./cc", "XDG_CACHE_HOME": str(clpipe.folder / "cache"), "CPATH": str(clpipe.folder / "a $b")}
    clpipe.env.pop("CLPIPE_NO_CACHE", None)
    pipeline = one_call('#include "own.h"\n#include <far.h>\nvoid f(int* a) { *a = OWN + FAR; }',
                        after='{print: "a[0]"}')
    headers = {"OWN": "own.h", "FAR": "a $b/far.h"}
    clpipe.write("own.h", "#define OWN 1")
    for name, value, wanted, builds in [("FAR", 10, 11, 1), (None, 0, 11, 1), ("FAR", 200, 201, 2), ("OWN", 2, 202, 3)]:
        if name:
            clpipe.write(headers[name], f"#define {name} {value}")
        clpipe.run(pipeline).clean(f"a[0] = {wanted}")
        assert (clpipe.folder / "calls").read_text().count("\n") == builds


def test_only_a_run_needs_the_compiler(clpipe):
    pipeline = one_call("#include <stdlib.h>\n__attribute__((constructor)) void g(void) { abort(); } void f(int* a) {}")
    clpipe.validate(pipeline, env={"CC": "absent-cc"}).clean()
    clpipe.run(pipeline, env={"CC": "absent-cc"}).check(3, "no-compiler", "'absent-cc'", "the package gcc")
    clpipe.run(pipeline).check(3, "crashed with step 'run f'")


def test_a_library_that_is_not_found(clpipe):
    clpipe.write("g.c", "int g(void) { return 0; }")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "libg.so", "g.c"], cwd=clpipe.folder, check=True)
    pipeline = one_call("int g(void); int f(int* a) { return g(); }", settings="options: -L. -lg,")
    clpipe.run(pipeline).check(3, "cannot-load", "libg.so")
    clpipe.run(pipeline, env={"LD_LIBRARY_PATH": str(clpipe.folder)}).clean()


def test_each_case_draws_the_same_numbers(clpipe):
    clpipe.write("draw.c", "#include <stdlib.h>\nvoid draw(int* a) { a[0] = rand(); srand(1); a[1] = rand(); }")
    clpipe.write("p.yaml", """
        params: {c: 1}
        host: [draw.c]
        buffers: {a: {type: int, shape: 2}}
        steps: [{run: draw, args: [a]}, {assert: "a[0] == a[1]"}]
        cases: [{matrix: {c: [1, 2, 3]}}]
    """)
    clpipe("test", "p.yaml", "--jobs", "1").clean("3 passed")
