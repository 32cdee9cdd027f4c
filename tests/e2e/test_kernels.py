"""Kernel sources on a real compiler: includes, error places, structs, vendor code and static bounds."""

import json
import textwrap

import pytest

GPU = ("--profile", "nvidia-h100")


def pipeline_of(kernels, length=4, launch="global: 4", equals=None):
    text = f"kernels:\n{textwrap.indent(textwrap.dedent(kernels).strip(), '  ')}\n"
    text += f"buffers:\n  a: {{type: int, shape: {length}, init: 0}}\n"
    text += f"steps:\n  - {{run: k, args: [a], {launch}}}\n"
    return text + (f"  - {{expect: a, equals: {equals}}}\n" if equals else "")


def inline(code):
    return "- code: |\n" + textwrap.indent(textwrap.dedent(code).strip(), "    ")


def test_includes_and_defines_reach_the_driver_as_written(clpipe):
    clpipe.write("my kernels/k.cl", """
        #include "near.h"
        #include <far.h>
        #ifdef HOST
        #include "missing.h"
        #endif
        kernel void k(global int* a) { a[0] = near(); a[1] = FAR; a[2] = sizeof(TEXT); a[3] = __LINE__ + OPT; }
        """)
    clpipe.write("my kernels/near.h", '#pragma once\n#include "near.h"\nint near() { return 1; }\n')
    clpipe.write("l'été/far.h", "\ufeff#define FAR 2\r\n")
    kernels = """
        - source: my kernels/k.cl
          include: ["l'été"]
          defines: {TEXT: {text: '"a -D b"'}}
          options: -D OPT=10 -cl-mad-enable
        """
    clpipe.run(pipeline_of(kernels, equals="[1, 2, 7, 16]")).clean()


@pytest.mark.parametrize("directive", [
    "#include QUOTED(value.h)", '#import "value.h"', '#include_next "value.h"', '%:include "value.h"'])
def test_an_included_file_is_never_stale(clpipe, directive):
    code = f"""
        #define QUOTED(name) #name
        {directive}
        kernel void k(global int* a) {{ a[get_global_id(0)] = VALUE; }}
        """
    for value in (1, 2):
        clpipe.write("value.h", f"#define VALUE {value}\n")
        clpipe.run(pipeline_of(inline(code), equals=value)).clean()


@pytest.mark.parametrize("command", [("run",), ("validate", *GPU)])
def test_compiler_errors_point_at_the_real_place(clpipe, command):
    clpipe.write("helper.h", "// a helper\nint helper() { return in_header; }\n")
    clpipe.write("p.yaml", pipeline_of(inline("""
        #include "helper.h"
        kernel void k(global int* a) {
          a[0] = in_yaml;
        }
        """)))
    result = clpipe(command[0], "p.yaml", *command[1:]).check(2, "helper.h:2:23", "p.yaml:5:16")
    assert result.codes == ["compile-error"] * 2


def test_a_missing_include_names_the_folders(clpipe):
    result = clpipe.validate(pipeline_of(inline('#include "gone.h"')), *GPU)
    assert result.check(2, "p.yaml:3:7", "gone.h", "it is not in").codes == ["missing-include"]


def test_structs_come_from_the_pipeline_the_source_or_both(clpipe):
    clpipe.run("""
        structs:
          Declared: {flag: char, v: float3}
        kernels:
          - code: |
              #include "clpipe/structs.h"
              typedef struct { short s; Declared inner; } Defined;
              kernel void k(global Defined* out, Declared given) { out->s = sizeof(Defined); out->inner = given; }
        buffers:
          out: {type: Defined, shape: 1}
        steps:
          - {run: k, args: [out, {flag: 1, v: [2, 3, 4]}], global: 1}
          - assert: out[0].s == sizeof(Defined) and out[0].inner.v.z == 4
        """).clean()
    both = """
        structs:
          Pair: {a: char, b: %s}
        kernels:
          - code: "struct Pair { char a; int b; }; kernel void k(struct Pair p) {}"
        steps:
          - {run: k, args: [{a: 1, b: 2}], global: 1}
        """
    clpipe.validate(both % "int", *GPU).clean()
    clpipe.validate(both % "long", *GPU).check(2, "Pair")


def test_code_for_one_driver_runs_and_is_ordered(clpipe):
    code = """
        kernel void k(global int* a) {
        #ifdef POCL_DEVICE_ADDRESS_BITS
          a[get_global_id(0)] = 7;
        #else
          a[100] = 0;
        #endif
        }
        """
    clpipe.run(pipeline_of(inline(code), equals=7)).clean()


@pytest.mark.parametrize("macro", ["__linux__", "cl_khr_int64"])
def test_a_write_that_only_the_driver_sees_is_waited_for(clpipe, macro):
    clpipe.run(f"""
        kernels:
          - code: |
              kernel void slow(global const int* a, global uint* sink, int passes) {{
                uint state = 5;
                while (passes--) state = state * state + 1;
                *sink = state;
              #ifdef {macro}
                *(global int*)a = 3;
              #endif
              }}
        buffers:
          a: {{type: int, shape: 1, init: 0}}
          sink: {{type: uint, shape: 1}}
          seen: {{like: a}}
        steps:
          - {{run: slow, args: [a, sink, 50000000], global: 1}}
          - {{copy: a, to: seen}}
          - {{expect: seen, equals: 3}}
        """).clean()


def test_a_required_size_may_be_an_expression(clpipe):
    code = """
        enum { side = 4 };
        kernel __attribute__((reqd_work_group_size(side * side, 1, 1)))
        void k(global int* a) { a[0] = get_local_size(0); }
        """
    clpipe.run(pipeline_of(inline(code), 1, "cover: 20", equals=16)).clean()


def test_inline_ptx_is_left_to_the_device(clpipe):
    code = 'kernel void k(global int* a) { asm volatile("mov.u32 %0, %warpid;" : "=r"(a[0])); }'
    clpipe.validate(pipeline_of(inline(code)), *GPU).clean("only the device's compiler can read it")


def test_missing_libclang_names_the_package(clpipe):
    result = clpipe.validate(pipeline_of(inline("kernel void k(global int* a) {}")), *GPU,
                             env={"CLPIPE_LIBCLANG": str(clpipe.folder / "libclang.so")})
    assert result.check(3, "libclang-dev").codes == ["no-libclang"]


@pytest.mark.parametrize("body, fault, cure, witness", [
    ("if (i %s 1000) a[i] = 1;", "<=", "<", "a[1000]"),
    ("if (i >= %s && i < 1000) a[i - 1] = i;", "0", "1", "a[-1]"),
    ("for (int k = i; k < %s; k += get_global_size(0)) a[k] = k;", "5000", "1000", "k = 4999"),
    ("local int t[%s]; t[get_local_id(0)] = i; if (i == 0) a[0] = t[0];", "32", "64", "t[63]"),
])
def test_out_of_bounds_has_a_witness_and_its_twin_is_silent(clpipe, body, fault, cure, witness):
    def validate(filling):
        code = "kernel void k(global int* a) { int i = get_global_id(0); " + body % filling + " }"
        return clpipe.validate(pipeline_of("- code: " + json.dumps(code), 1000, "cover: 1000, local: 64"), *GPU)

    validate(fault).check(2, witness)
    validate(cure).clean()


def test_a_define_from_the_word_yes_gets_a_warning(clpipe):
    def run(value, define):
        return clpipe.run(f"params: {{fast: {value}}}\n" + pipeline_of(
            f"- {{code: 'kernel void k(global int* a) {{}}', defines: {{FAST: {define}}}}}"))
    assert run("Yes", "fast").check(0, "FAST is defined as the word `Yes`").codes == ["define-word"]
    run("true", "fast").clean()
    run("yes", "{text: '${fast}'}").clean()


def test_what_only_a_compiler_can_judge_is_listed_until_one_has_built_it(clpipe):
    pipeline = pipeline_of(inline("""
        #ifndef POCL_DEVICE_ADDRESS_BITS
        #error unknown vendor
        #endif
        kernel void k(global int* a) {}"""))
    clpipe.validate(pipeline, *GPU).clean("not checked: the vendor's code")
    assert "not checked" not in clpipe.validate(pipeline).clean().output
