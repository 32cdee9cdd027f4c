#include "frontend/reading.hpp"

using namespace clpipe;
using namespace clpipe::test;

namespace {

/// For `a`: r and w when it may be read or written, in capitals when that is certain, then "old".
std::string usage_in(const std::string& body, const std::string& before = "",
                     const std::string& type = "global int*") {
    const KernelInfo kernel =
        kernel_in(before + "\nkernel void k(" + type +
                  " a, global int* b, int n, float beta) { int i = get_global_id(0);" + body + "}");
    const Usage& usage = kernel.parameters[0].usage;
    return std::string(usage.read       ? "R"
                       : usage.may_read ? "r"
                                        : "") +
           (usage.write       ? "W"
            : usage.may_write ? "w"
                              : "") +
           (usage.reads_old_contents ? " old" : "");
}

}  // namespace

TEST_CASE("plain reads and writes are told apart") {
    CHECK(usage_in("").empty());
    CHECK(usage_in("b[i] = sizeof(a[0]) + (a != 0) + (&a[i] - a);").empty());
    CHECK(usage_in("a[i] = b[i];") == "W");
    CHECK(usage_in("b[i] = a[i];") == "R old");
    CHECK(usage_in("if (i < n) a[i] += 1;") == "RW old");
    CHECK(usage_in("(*a)++;") == "RW old");
    CHECK(usage_in("a[i].yx = 1;", "", "global int2*") == "W");
    CHECK(usage_in("a[i].p.x = 1; a->n[i] = 2;", "typedef struct { float3 p; int n[4]; } S;", "global S*") ==
          "W");
    CHECK(usage_in("SET(a, i);", "#define SET(p, at) p[at] = -at") == "W");
}

TEST_CASE("pointers are followed through aliases, helpers and built-in functions") {
    CHECK(usage_in("global int* p = a + n; *p++ = 1;") == "W");
    CHECK(usage_in("global int* p; p = &a[n]; p[0] = 1;") == "W");
    CHECK(usage_in("global int* p = n ? a : b; p[i] = 1;") == "w");
    CHECK(usage_in("move(a, b);", "void move(global int* to, global int* from) { *to = *from; }") == "W");
    CHECK(usage_in("*at(a, i) = 1;", "global int* at(global int* p, int i) { return p + i; }") == "W");
    CHECK(usage_in("View v = {a, n}; v.p[0] = 1;", "typedef struct { global int* p; int n; } View;") == "W");
    CHECK(usage_in("vstore4(vload4(0, b), i, a);") == "W");
    CHECK(usage_in("atomic_inc(a);") == "RW old");
    CHECK(usage_in("atomic_xchg(a, 1);") == "rW");
    CHECK(usage_in("b[0] = frexp(beta, a);") == "W");
    CHECK(usage_in("local int t[8]; async_work_group_copy(t, a, n, 0);") == "R old");
    CHECK(usage_in("((global int*)a)[i] = 1;", "", "global const int*") == "W");
}

TEST_CASE("a pointer that is lost may be read and written") {
    CHECK(usage_in("global int* all[2] = {a, b}; all[n][0] = 1;") == "rw");
    CHECK(usage_in("*(global int*)((size_t)a + 4) = 1;") == "rw");
    CHECK(usage_in("global int* p = a; set(&p);", "void set(global int** p) { **p = 1; }") == "rw");
    CHECK(usage_in("union { global int* p; long l; } u; u.p = a; *u.p = 1;") == "rw");
    CHECK(usage_in("struct { struct { global int* p; }; } s; s.p = a; *s.p = 1;") == "rw");
    CHECK(usage_in("__of_the_driver(a);", "void __of_the_driver(global int*);") == "rw");
    CHECK(usage_in("goto end; end: b[0] = 1;") == "rw");
    CHECK(usage_in("goto end; end: b[0] = 1;", "", "global const int*") == "r");
    CHECK(usage_in("goto end; end: *(global int*)a = 1;", "", "global const int*") == "rw");
}

TEST_CASE("const is trusted only where nothing can take it away") {
    const auto usage = [](const std::string& body, const std::string& before = "") {
        return usage_in(body, before, "global const int*");
    };
    CHECK(usage("union { global const int* c; global int* m; } u; u.c = a; *u.m = 1;") == "rw");
    CHECK(usage("struct { union { global const int* c; global int* m; }; } u; u.c = a; *u.m = 1;") == "rw");
    CHECK(usage("**(global int**)&a = 1;") == "rw");
    CHECK(usage("void* p = &a; global int** q = p; **q = 1;") == "rw");
    CHECK(usage("In in = {a}; *((Out*)&in)->p = 1;",
                "typedef struct { global const int* p; } In; typedef struct { global int* p; } Out;") ==
          "rw");
    CHECK(usage("*(global int*)(size_t)a = 1;") == "rw");
    CHECK(usage("\n#ifdef __linux__\n*(global int*)a = 1;\n#endif\n") == "rw");
    CHECK(usage("put(a);",
                "void put(global const int* p) {\n#if __x86_64__\n*(global int*)p = 1;\n#endif\n}") == "rw");
    CHECK(usage("put(a);",
                "void put(global const int*);\n#ifdef __linux__\nvoid put(global const int* p) { *(global "
                "int*)p = 1; }\n#endif") == "rw");
    CHECK(usage("global const int* all[2] = {a, b}; b[0] = all[n][0];") == "r");
    CHECK(usage("In in = {a}; b[0] = first(&in);",
                "typedef struct { global const int* p; } In; int first(In* in) { return *in->p; }") == "r");
}

TEST_CASE("printf and program-scope variables are found, also through calls") {
    const auto effects = [](const std::string& body,
                            const std::string& before = "global int count, table[4];") {
        const KernelInfo kernel =
            kernel_in(before + "\nkernel void k(global int* a) {" + body + "}", "-cl-std=CL2.0");
        return std::string(kernel.may_read_variables ? "r" : "") + (kernel.may_write_variables ? "w" : "") +
               (kernel.may_print ? "p" : "");
    };
    CHECK(effects("a[0] = 1;").empty());
    CHECK(effects("a[0] = count + table[a[1]];") == "r");
    CHECK(effects("table[1] = 1;") == "w");
    CHECK(effects("atomic_inc(&count);") == "rw");
    CHECK(effects("a[0] = next();", "int next() { static global int n = 3; return n++; }") == "rw");
    CHECK(effects("*to = 1;", "global int count; global int* constant to = &count;") == "w");
    CHECK(effects("jump();", "global int count; void jump() { goto end; end: count = 1; }") == "rw");
    CHECK(effects("goto end; end: a[0] = 1;", "").empty());
    CHECK(effects("say();", "void say() { printf(\"x\"); }") == "p");
    CHECK(effects("a[0] = 1;", "void say() { printf(\"x\"); }").empty());
    CHECK(effects("\n#ifdef __linux__\nstatic global int n; printf(\"%d\", n++);\n#endif\n", "") == "rwp");
}

TEST_CASE("a kernel that is not analysed in full says why") {
    const auto reason = [](const std::string& body, const std::string& before = "") {
        return read_code(before + "\nkernel void k(global int* a) {" + body + "}").kernels.at(0).not_analysed;
    };
    CHECK(reason("if (a[0]) a[a[1]] = (int)sin(1.0f);").empty());
    CHECK(reason("goto end; end:;") == "it has a goto or a label");
    CHECK(reason("asm(\"nop\");") == "it has inline assembly");
    CHECK(reason("a[0] = oops;") == "it has code that libclang cannot compile");
    CHECK(reason("f();", "void f() { goto end; end:; }") == "it calls 'f', which has a goto or a label");
    CHECK(reason("f(a[0]);", "int f(int n) { return n ? f(n - 1) : 0; }") ==
          "it calls 'f', which is recursive");
    CHECK(reason("switch (a[0]) { case 0: if (a[1]) { case 1: a[2] = 1; } }") ==
          "it has a switch that jumps into another statement");
    CHECK(reason("*(global int*)(size_t)a = 1;") == "it uses 'a' in a way that cannot be followed");
    CHECK(contains(reason("\n#ifdef __linux__\na[0] = 1;\n#endif\n"), "only the driver knows"));
    CHECK(reason("T v = 1; a[0] = v;", "#define T int\n#ifndef T\n#define T long\n#endif").empty());
    CHECK(reason("T v = 1; a[0] = v;", "#define T int\n#if !defined(T)\n#define T long\n#endif").empty());
    CHECK(contains(reason("\n#if defined T && T\na[0] = 1;\n#endif\n", "#define T __linux__"),
                   "only the driver"));
    CHECK(
        contains(reason("float2 f; f = FLIPPED; int2 v = (int2)(1, 2); a[v.x] = 1;", "#define FLIPPED f.yx"),
                 "swizzle"));
    std::string doubling = "void f0(global int* a) { a[0] += a[1] * a[2]; }";
    for (int i = 1; i <= 8; ++i) {
        const std::string call = "f" + std::to_string(i - 1) + "(a);";
        doubling += "void f" + std::to_string(i) + "(global int* a) {";
        doubling.append(call).append(call).append(call).append("}");
    }
    CHECK(contains(reason("f8(a);", doubling), "too large"));
}

TEST_CASE("code that depends on a vendor's macro is not trusted") {
    CHECK(usage_in("\n#ifdef __NV_CL_C_VERSION\na[0] = 1;\n#endif\n") == "rw");
    const std::string fast =
        "#ifdef __AMDGCN__\n#define FAST 1\n#else\n#define FAST 0\n#endif\n#define ON FAST\n";
    CHECK(usage_in("if (ON) a[0] = 1;", fast) == "rw");
    CHECK(usage_in("a[0] = 1;", fast) == "W");
    CHECK(usage_in("put(a);",
                   "void put(global int* p) {\n#if POCL_DEVICE_ADDRESS_BITS\n*p = 1;\n#endif\n}") == "rw");
    CHECK(usage_in("\n#ifdef DEBUG\na[0] = 1;\n#endif\n").empty());
}

TEST_CASE("a branch under any macro that a driver might define may read and write") {
    const auto under = [](const std::string& test, const std::string& before = "") {
        return usage_in("\n" + test + "\na[0] = 1;\n#endif\n", before);
    };
    for (const char* test :
         {"#ifdef __linux__", "#if defined(unix) && 1", "#if 0\n#elif __AVX2__", "#ifdef cl_khr_int64",
          "#ifdef cl_intel_subgroups", "#ifdef __opencl_c_int64", "#ifdef sqrt", "#if __CUDA_ARCH__ > 1",
          "#ifdef CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE", "#ifndef __SPIR__", "#if __has_builtin(__builtin_x)",
          "#if __has_include(<stdint.h>)", "%:ifdef __linux__", "?\?=ifdef __linux__",
          "#if\\\ndef __li\\\nnux__", "/\\\n* *\\\n/ #ifdef __linux__"}) {
        INFO(test);
        CHECK(under(test) == "rw");
    }
    CHECK(under("#if OUTER", "#define OUTER INNER(1)\n#define INNER(x) (x && __linux__)") == "rw");
    CHECK(under("#if __linux__", "#ifndef __linux__\n#define __linux__ 0\n#endif") == "rw");
    CHECK(under("#ifndef SKIP", "#ifndef __linux__\n#define __linux__\n#define SKIP\n#endif") == "rw");
    CHECK(under("#ifndef PART_H\n#define PART_H", "#ifdef __SPIR__\n#define PART_H\n#endif") == "rw");
    CHECK(usage_in("if (__clang_major__ == 1) a[0] = 1;") == "rw");
    CHECK(usage_in("", "#ifdef __linux__\n#include <drivers_own.h>\n#endif") == "rw");
    CHECK(
        kernel_in("kernel void k(global const int* a) {}", "-include more.h").parameters[0].usage.may_write);
}

TEST_CASE("conditionals that every compiler reads alike stay exact") {
    const auto under = [](const std::string& test, const std::string& before = "") {
        return usage_in("\n" + test + "\na[0] = 1;\n#endif\n", before);
    };
    CHECK(under("#ifdef cl_khr_fp16").empty());
    CHECK(under("#if defined(cl_khr_fp64) || defined(cl_amd_fp64)") == "W");
    CHECK(under("#if __OPENCL_C_VERSION__ >= CL_VERSION_2_0").empty());
    CHECK(under("#if _OWN && LESS(1, 2)", "#define _OWN 1\n#define LESS(a, b) ((a) < (b))") == "W");
    CHECK(under("#ifndef __COMMON_H__\n#define __COMMON_H__") == "W");
    CHECK(under("#if 1", "#ifndef __OPENCL_VERSION__\n#ifdef _WIN32\n#include <windows.h>\n#endif\n#endif") ==
          "W");
    CHECK(usage_in("a[0] = (real)1;",
                   "#ifdef cl_khr_fp64\n#define real double\n#elif __linux__\n#define real float\n#endif") ==
          "W");
    CHECK(usage_in("a[0] = 1;",
                   "#ifdef cl_amd_printf\n#pragma OPENCL EXTENSION cl_amd_printf : enable\n#endif") == "W");
}

TEST_CASE("a file's own guard, a default value and a comment cast no doubt") {
    const auto is_trusted = [](const std::string& before, const std::string& body,
                               const std::string& after = "") {
        return kernel_in(before + "\nkernel void k(global int* a) {" + body + "}\n" + after)
            .not_analysed.empty();
    };
    CHECK(is_trusted("#ifndef _KERNEL_\n#define _KERNEL_", "", "#endif"));
    CHECK(!is_trusted("#ifndef __linux__\n#define __linux__\n#define N 1\n#endif", "a[0] = N;"));
    CHECK(is_trusted("#ifndef real\n#define real float\n#endif", "real x;"));
    CHECK(!is_trusted("#ifndef linux\n#define linux 0\n#endif", "a[0] = linux;"));
    CHECK(!is_trusted("#ifndef printf\n#define printf(...)\n#endif", "printf(\"x\");"));
    CHECK(is_trusted("#ifndef __DEVICE_EMULATION__\n#define WARP 32\n#endif", "a[0] = WARP;"));
    CHECK(is_trusted("", "\n#ifdef __NV_CL_C_VERSION\n#pragma unroll\n#endif\nfor (int k = 0; k < 2; k++);"));
    CHECK(!is_trusted("",
                      "\n#ifdef __NV_CL_C_VERSION\n#pragma unroll\nfor (int k = 0; k < 2; k++);\n#endif\n"));
    const std::string vendors = "#ifdef __NV_CL_C_VERSION\n#define WARP 32\n#else\n#define WARP 1\n#endif";
    CHECK(is_trusted(vendors, "/* no WARP */ a[0] = 1; // nor WARP\n"));
    CHECK(!is_trusted("#define A B\n#define B C\n#define C WARP\n" + vendors, "a[0] = A;"));
}

TEST_CASE("old contents are read only where nothing can have written or turned off the read") {
    CHECK(usage_in("a[i] = 0; a[i] += 1;") == "RW");
    CHECK(usage_in("for (int k = 0; k < n; k++) a[i] += k;") == "RW old");
    CHECK(usage_in("for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) a[i] += k;") == "RW old");
    CHECK(usage_in("for (int k = 0; k < n; k++) { if (k > i) b[k] = a[k - 1]; a[k] = 1; }") == "RW");
    CHECK(usage_in("for (int j = 0; j < n; j++) { for (int k = 0; k < j; k++) b[j] += a[k]; a[j] = 1; }") ==
          "RW");
    CHECK(usage_in("if (b[i] > 0.5f) atomic_inc(a);") == "RW old");
    CHECK(usage_in("if (i >= n) return; b[i] = a[i];") == "R old");
    CHECK(usage_in("if (beta != 0) a[i] *= beta;") == "RW");
    CHECK(usage_in("if (i < n && beta != 0) a[i] *= beta;") == "RW");
    CHECK(usage_in("b[i] = a ? a[i] : 0;") == "R");
    CHECK(usage_in("if (n == 0) return; b[i] = a[i];") == "R");
}

TEST_CASE("code that constants make dead does not count") {
    CHECK(usage_in("if (MODE == 2 && i < n) a[i] += 1;", "#define MODE 1").empty());
    CHECK(usage_in("put(a, false);",
                   "void put(global int* p, bool add) { if (add) *p += 1; else *p = 1; }") == "W");
    CHECK(usage_in("switch (mode) { case 0: a[0]++; break; default: a[0] = 1; }", "constant int mode = 1;") ==
          "W");
    CHECK(usage_in("return; a[0] = 1;").empty());
}

TEST_CASE("image calls are found through helpers, with their samplers") {
    const KernelInfo kernel = kernel_in(R"(
        constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
        uint4 fetch(image2d_t from, sampler_t how) { return read_imageui(from, how, (int2)(0, 0)); }
        kernel void k(image2d_t src, sampler_t given, write_only image2d_t dst, image2d_t sized) {
            const sampler_t plain = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            fetch(src, given);
            read_imagef(src, smooth, (float2)(0, get_image_width(sized)));
            write_imagei(dst, (int2)(0, 0), read_imagei(src, plain, (int2)(0, 0)));
        })");
    const std::vector<ImageCall>& calls = kernel.parameters[0].image_calls;
    REQUIRE(calls.size() == 3);
    CHECK((calls[0].channels == ChannelClass::unsigned_integer && calls[0].sampler_parameter == 1U &&
           calls[0].integer_coordinates));
    REQUIRE((calls[1].sampler && calls[2].sampler));
    CHECK((calls[1].sampler->normalized && calls[1].sampler->filter == Filter::linear &&
           !calls[1].integer_coordinates));
    CHECK((calls[1].sampler->addressing == Addressing::repeat &&
           calls[2].sampler->addressing == Addressing::clamp));
    CHECK(text_at(kernel.parameters[0].usage.reads_old_contents) == "read_imageui");
    CHECK(text_at(kernel.parameters[2].usage.write) == "write_imagei");
    CHECK(!kernel.parameters[3].usage.may_read);
}
