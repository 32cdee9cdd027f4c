#include "support/resolved.hpp"

using namespace clpipe;

namespace {

std::string declaration_errors(const std::string& yaml, const ResolveOptions& options = {}) {
    return test::summary(test::Resolved(yaml + "\nsteps: [{print: 1}]\n", options).diagnostics);
}

std::string first_layout(const std::string& yaml, const ResolveOptions& options = {}) {
    const test::Resolved resolved(yaml + "\nsteps: [{print: 1}]\n", options);
    REQUIRE(test::summary(resolved.diagnostics).empty());
    return to_string(resolved.pipeline().resources.at(0).layout);
}

}  // namespace

TEST_CASE("declarations refer to each other in any order") {
    CHECK(
        first_layout("buffers: {a: {like: b, type: char}, b: {type: int, shape: [m, 2]}}\n"
                     "let: {m: k + sizeof(S), k: device.local_mem_size // 512}\nstructs: {S: {x: float3}}") ==
        "char[18, 2]");
    CHECK(first_layout("buffers: {a: {type: int2, init: [[1, 2], [3, 4], [5, 6]]}}") == "int2[3]");
    CHECK(first_layout("buffers: {a: {init: b}, b: {type: int, init: [[1, 2], [3, 4]]}}") == "int[2, 2]");
    CHECK(first_layout("images: {a: {like: b, size: [3, 2]}, b: {order: CL_RG, type: float, size: 9}}") ==
          "float[2, 3, 2]");
    CHECK(first_layout("buffers: {a: {type: struct P, shape: 5}}\n"
                       "kernels: [{defines: {N: len(a)}, code: 'struct P { int v[N]; };'}]") == "P[5]");
}

TEST_CASE("--set keeps a param's kind, and reaches what depends on it") {
    const std::string yaml = "params: {n: 4, t: int}\nbuffers: {a: {type: '${t}', shape: n}}";
    CHECK(first_layout(yaml, {.assignments = {"n=1 << 4", "t=short"}}) == "short[16]");
    CHECK(declaration_errors(yaml, {.assignments = {"m=1"}}) ==
          "1:1 unknown-param: test.yaml has no param 'm'\n");
    CHECK(declaration_errors(yaml, {.assignments = {"n=lots"}}) == "1:3 unknown-name: unknown name 'lots'\n");
    CHECK(declaration_errors(yaml, {.assignments = {"n"}}) == "1:1 unknown-param: 'n' gives no value\n");
}

TEST_CASE("a wrong declaration gives one error, at its place") {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"params: {a: 1}\nlet: {a: 2}", "2:7 duplicate-name: 'a' is already a param"},
        {"let: {a: b, b: c + 1, c: b}", "1:26 declaration-cycle: a cycle of declarations: b -> c -> b"},
        {"structs: {A: {next: A}}", "1:21 declaration-cycle: a cycle of declarations: A -> A"},
        {"buffers: {a: {type: int, shape: 1, init: b}, b: {like: a, init: a}}",
         "1:42 declaration-cycle: a cycle of declarations: init a -> init b -> init a"},
        {"params: {n: 3}\nconstraints: [is_pow2(n)]",
         "2:15 constraint: the constraint `is_pow2(n)` is false for n = 3"},
        {"let: {a: device.local_size}", "1:17 unknown-property: devices have no property 'local_size'"},
        {"let: {a: device.max_samplers}",
         "1:17 unknown-property: test-device does not report 'max_samplers'"},
        {"buffers: {a: {type: int, shape: 1}, b: {type: int, shape: 'a[0]'}}",
         "1:60 not-constant: this is needed before the steps run, so it cannot use the contents of 'a'"},
        {"buffers: {a: {type: int}, b: {like: a}}", "1:11 incomplete-declaration: 'a' has no shape"},
        {"buffers: {a: {type: flaot, shape: 1}}", "1:21 unknown-type: there is no type 'flaot'"},
        {"images: {a: {order: rbga, type: float, size: 1}}",
         "1:21 unknown-type: there is no channel order 'rbga'"},
        {"buffers: {a: {type: int, shape: [2, -1]}}",
         "1:37 invalid-size: 'a' has a size of -1, but the least is 1"},
        {"structs: {A: {align: 3, fields: {x: int}}}",
         "1:22 invalid-value: an alignment of 3 is not a power of two"},
        {"structs: {A: {x: 'int[1e7]'}}",
         "1:19 element-too-large: int[10000000] is 40000000 bytes, but an element may have 16777216"},
        {"structs: {A: {on: bool}}",
         "1:19 unshareable-type: 'on' is of type bool, which the host cannot share"},
        {"structs: {A: {local: int}}", "1:15 bad-name: 'local' is a keyword of OpenCL C"},
        {"structs: {A: {x: int}}\nkernels:\n- code: |\n    kernel void k(global A* a) {}",
         "4:26 compile-error: unknown type name 'A'"},
        {"allow: [element-typo]", "1:9 unknown-code: there is no diagnostic code 'element-typo'"},
        {"kernels: [{code: typedef int t;}, {code: typedef char t;}]\nbuffers: {a: {type: t, shape: 1}}",
         "2:21 ambiguous-type: the kernel sources disagree on the type 't'"},
    };
    for (const auto& [yaml, message] : cases) CHECK(declaration_errors(yaml) == message + "\n");
}

TEST_CASE("a long chain of declarations is refused only when it runs forwards") {
    std::string forwards = "let:\n";
    std::string backwards = "let:\n  v0: 1\n";
    for (int i = 0; i < 1000; ++i) {
        forwards += "  v" + std::to_string(i) + ": v" + std::to_string(i + 1) + "\n";
        backwards += "  v" + std::to_string(i + 1) + ": v" + std::to_string(i) + "\n";
    }
    CHECK(test::contains(declaration_errors(forwards + "  v1000: 1"),
                         "declaration-depth: more than 200 declarations"));
    CHECK(declaration_errors(backwards).empty());
}

TEST_CASE("structs nest only so deep") {
    std::string yaml = "structs:\n  S0: {x: int}\n";
    for (int i = 1; i < 100; ++i)
        yaml += "  S" + std::to_string(i) + ": {x: S" + std::to_string(i - 1) + "}\n";
    CHECK(declaration_errors(yaml) ==
          "65:3 element-too-large: S63 has more than 64 levels of structs and arrays\n");
}

TEST_CASE("a false requirement skips the pipeline before its kernels are read") {
    const test::Resolved resolved(
        "require: has_extension(\"cl_khr_fp16\")\nkernels: [absent.cl]\nsteps: [{print: 1}]");
    CHECK(resolved.diagnostics.all().empty());
    CHECK(resolved.resolution.unmet->text == "has_extension(\"cl_khr_fp16\")");
}

TEST_CASE("what a profile lacks is not checked, and is no error") {
    const test::Resolved resolved(
        "buffers: {a: {type: int, shape: device.max_samplers}}\nsteps: [{print: a}]", {.offline = true});
    CHECK(resolved.diagnostics.all().empty());
    CHECK(resolved.diagnostics.unchecked().at(0) ==
          "what depends on device.max_samplers, which test-device does not give");
}

TEST_CASE("a declared struct is shown beside the kernel's") {
    const test::Resolved resolved(R"(structs: {Body: {pos: "float[3]", mass: float}}
kernels: [{code: "typedef struct { float3 pos; float mass; } Body; kernel void k(global Body* b) {}"}]
buffers: {b: {type: Body, shape: 1}}
steps: [{run: k, args: [b], global: 1}])");
    REQUIRE(test::summary(resolved.diagnostics) ==
            "1:18 struct-layout: struct Body differs from the kernel's: 'pos' is float[3] here and float3 "
            "there\n");
    CHECK(resolved.diagnostics.all()[0].remarks[0].message == R"(the two layouts are
  Body in the pipeline          |  Body in the kernel
  offset  bytes                 |  offset  bytes
       0     12  pos: float[3]  |       0     16  pos: float3
      12      4  mass: float    |      16      4  mass: float
             16  in all         |      20     12  (padding)
                                |             32  in all)");
}

TEST_CASE("a define measures a buffer by its real element type") {
    const test::Resolved resolved(R"(
buffers: {a: {type: float2, shape: 5}}
kernels: [{defines: {BYTES: sizeof(a), LANES: 'len(a[0])'}, code: 'struct P { char v[BYTES][LANES]; };'}]
)");
    REQUIRE(test::summary(resolved.diagnostics).empty());
    CHECK(resolved.pipeline().programs[0].info->types.at("P")->size == 80);
}

TEST_CASE("a define keeps its value and its type in OpenCL C") {
    const test::Resolved resolved(R"(
kernels:
  - defines: {A: -3, B: 4 / 2, C: float(0.5), D: 1 < 2, E: 1 << 63, T: {text: short}}
    code: typedef struct { char a[1 -A], b[sizeof(B)], c[sizeof(C)], d[D], e[E >> 62]; T t; } S;
steps: [{print: 1}]
buffers: {s: {type: S, shape: 1}})");
    std::string fields;
    for (const Field& field : resolved.pipeline().resources.at(0).layout.type->fields)
        fields += field.type->name + " ";
    CHECK(fields == "char[4] char[8] char[4] char[1] char[2] short ");
}
