#include "kernel/bounds.hpp"

#include <array>

#include "frontend/reading.hpp"
#include "types/value.hpp"

using namespace clpipe;
using namespace clpipe::test;

namespace {

const NDRange covering{1, {1024, 1, 1}, Size3{64, 1, 1}};
const NDRange plane{2, {48, 32, 1}, Size3{16, 16, 1}};

/// Launches `body` with 1000 elements in `a`, 64 in `scratch`, n = 1000, w = 40 and h = 25.
std::string witnesses(const std::string& body, const NDRange& range = covering,
                      const std::string& before = "") {
    const KernelInfo kernel = kernel_in(before + R"(
        kernel void k(global int* a, global const int* data, local int* scratch, int n, int w, int h) {
            int i = get_global_id(0), x = i, y = get_global_id(1), l = get_local_id(0);)" +
                                        body + "}");
    REQUIRE(kernel.code);
    const std::array<int, 3> numbers{1000, 40, 25};
    const auto number = [&](size_t at) {
        return ArgumentFacts{{}, std::as_bytes(std::span(numbers).subspan(at, 1))};
    };
    const std::vector<ArgumentFacts> arguments{{4000}, {1U << 30}, {256}, number(0), number(1), number(2)};
    std::string text;
    for (const OutOfBounds& each : find_out_of_bounds(kernel, range, arguments)) {
        text += to_string(each.work_item, range.dimensions) + (each.writes ? " writes " : " reads ") +
                each.array + "[" + to_string(each.index) + "]/" + std::to_string(each.length);
        for (const std::string& value : each.loop_values) text += ", " + value;
    }
    return text;
}

}  // namespace

TEST_CASE("the witness is the work-item that goes furthest out") {
    CHECK(witnesses("a[i] += 1;") == "1023 writes a[1023]/1000");
    CHECK(witnesses("if (i < n) a[i] += 1;").empty());
    CHECK(witnesses("if (i <= n) a[i] = 1;") == "1000 writes a[1000]/1000");
    CHECK(witnesses("if (i >= n) return; a[i] = a[i + 1];") == "999 reads a[1000]/1000");
    CHECK(witnesses("if (i < n) a[i] = a[get_global_id(0) - 1];") == "0 reads a[-1]/1000");
    CHECK(witnesses("if (i > 0 && i < n - 1) a[i] = a[i - 1] + a[i + 1];").empty());
    CHECK(witnesses("if (i == 517) a[2 * i] = 1;") == "517 writes a[1034]/1000");
    CHECK(witnesses("a[0] = i >= n || a[i] ? 1 : i < 9 ? a[i + 992] : 0;").empty());
    CHECK(witnesses("a[0] = i < 9 ? a[i + 992] : 0;") == "8 reads a[1000]/1000");
    CHECK(witnesses("a[i] = 1;", {1, {1000, 1, 1}, {}, {8, 0, 0}}) == "1007 writes a[1007]/1000");
    CHECK(witnesses("if (get_global_id(0) <= n) a[i] = 1;", {1, {1ULL << 40, 1, 1}}) ==
          "1000 writes a[1000]/1000");
}

TEST_CASE("guards in several dimensions are searched") {
    CHECK(witnesses("if (x < w && y < h) a[y * w + x] = 1;", plane).empty());
    CHECK(witnesses("if (x < w && y < h) a[y * w + x + 1] = 1;", plane) == "[39, 24] writes a[1000]/1000");
    CHECK(witnesses("if (x > 0 && y > 0 && x < w - 1 && y < h - 1) a[(y + 1) * w + x + 2] = 1;", plane) ==
          "[38, 23] writes a[1000]/1000");
    CHECK(
        witnesses("int2 p = (int2)(x, y); if (any(p > (int2)(w - 1, h))) return; a[mad24(p.y, w, p.x)] = 1;",
                  plane) == "[39, 25] writes a[1039]/1000");
    CHECK(
        witnesses("int2 p = clamp((int2)(x, y) + 1, (int2)0, (int2)(w, h) - 1); a[p.y * w + p.x] = 1;", plane)
            .empty());
    CHECK(witnesses("int2 p = (int2)(0, 5000); p = p.yx; a[p.y] = 1;", plane).empty());
    CHECK(
        witnesses("int z = get_global_id(2); if (x < 10 && y < 10 && z <= 10) a[(z * 10 + y) * 10 + x] = 1;",
                  {3, {16, 16, 16}}) == "[9, 9, 10] writes a[1099]/1000");
}

TEST_CASE("loops are followed to their last pass") {
    CHECK(witnesses("if (!i) for (int k = 0; k <= n; k++) a[k] = 1;") == "0 writes a[1000]/1000, k = 1000");
    CHECK(witnesses("for (int k = n - 1; k >= 0; --k) a[k] = 1;").empty());
    CHECK(witnesses("if (!i) for (long k = 0; k < 1L << 40; k += 2) a[k] = 1;") ==
          "0 writes a[1099511627774]/1000, k = 1099511627774");
    CHECK(witnesses("for (int k = i; k < n; k += get_global_size(0)) a[k + 1] = 1;", {1, {96, 1, 1}}) ==
          "39 writes a[1000]/1000, k = 999");
    CHECK(witnesses(
              "for (int s = get_local_size(0) / 2; s > 0; s >>= 1) if (l < s) scratch[l] += scratch[l + s];")
              .empty());
    CHECK(contains(witnesses("for (int s = 64; s > 0; s /= 2) if (l < s) scratch[l] += scratch[l + s];"),
                   "reads scratch[127]/64, s = 64"));
    CHECK(contains(witnesses("global int* p = a; int k = 0; while (k++ < 501) { *p = 1; p += 2; }"),
                   "a[1000]"));
    CHECK(contains(witnesses("int k = 0; do { a[k] = 1; } while (++k <= n);"), "a[1000]"));
    CHECK(witnesses("for (int k = 0; k < 5000; k++) { if (k == 700) break; a[k] = 1; }").empty());
    CHECK(witnesses("for (int k = 0; k < 5000; k++) { if (k >= n) continue; a[k] = 1; }").empty());
    CHECK(witnesses("for (uchar k = 0; k < n; k++) a[k * 3] = 1;").empty());
    CHECK(witnesses("for (int k = 0, j = 0; k < 5000; k++) { a[j] = 1; if (++j == n) j = 0; }").empty());
}

TEST_CASE("every way to reach memory is measured") {
    CHECK(witnesses("if (i <= 250) vstore4((int4)1, i, a);") == "250 writes a[1003]/1000");
    CHECK(witnesses("if (i < 250) ((global int4*)a)[i].w = 1;").empty());
    CHECK(witnesses("atomic_inc(&a[min(i, n)]);") == "1023 writes a[1000]/1000");
    CHECK(witnesses("put(a + 30, i / 2 * 2 - 53);", covering,
                    "void put(global int* p, int at) { if (at >= 0) p[at - 1] = 1; }")
              .empty());
    CHECK(witnesses("a[twice(i) % 2048] = 1;", covering, "int twice(int v) { return v * 2; }") ==
          "1023 writes a[2046]/1000");
    CHECK(contains(witnesses("local int t[16][16]; t[get_local_id(1) + 1][l] = 1;", plane),
                   "writes t[271]/256"));
    CHECK(contains(witnesses("a[0] = table[l / 16];", covering, "constant int table[3] = {1, 2, 3};"),
                   "reads table[3]/3"));
    CHECK(contains(witnesses("async_work_group_copy(scratch, a, 65, 0);"), "writes scratch[64]/64"));
    CHECK(
        contains(witnesses("switch (i) { case 1: i = 9; case 2: i += n; break; default: i = 0; } a[i] = 1;"),
                 "a[1009]"));
    CHECK(contains(witnesses("a[AT(i, 1)] = 1;", covering, "#define AT(p, q) ((p) - (q) * 3)"), "a[1020]"));
}

TEST_CASE("what is not certain is not reported") {
    CHECK(witnesses("a[data[i]] = 1; if (data[i]) a[i] = 1;").empty());
    CHECK(witnesses("if (data[i]) return; a[i] = 1;").empty());
    CHECK(witnesses("if (data[i]) i = 0; a[i] = 1;").empty());
    CHECK(witnesses("while (data[i]) i--; a[i] = 1;").empty());
    CHECK(witnesses("for (int k = 0; k < 5000 && data[k]; k++) a[k] = 1;").empty());
    CHECK(witnesses("for (int k = 0; k < 9; k++) { if (data[k]) continue; return; } a[i] = 1;").empty());
    CHECK(witnesses("limit(&i); a[i] = 1;", covering, "void limit(int* p) { *p = 0; }").empty());
    CHECK(witnesses("local int at; at = 5000; barrier(CLK_LOCAL_MEM_FENCE); a[at] = 1;").empty());
    CHECK(witnesses("if (i * 1.0f < n) a[i] = 1;").empty());
    CHECK(witnesses("scratch[l] = 1;", {1, {1024, 1, 1}}).empty());
    CHECK(witnesses("global int* end = &a[n + 5]; a[0] = sizeof(a[n]);").empty());
    CHECK(witnesses("if (data[i]) a[0] = 1; a[i] = 1;") == "1023 writes a[1023]/1000");
}

TEST_CASE("what OpenCL C leaves to the implementation is not certain") {
    CHECK(contains(witnesses("a[mul24((1 << 23) - 1, 1)] = 1;"), "a[8388607]"));
    CHECK(witnesses("a[mul24(1 << 23, 1)] = 1; a[mul24(1, -(1 << 23) - 1)] = 1;").empty());
    CHECK(contains(witnesses("a[mul24(1U << 23, 1U)] = 1;"), "a[8388608]"));
    CHECK(witnesses("a[mad24(1U, 1U << 24, 0U)] = 1; a[mul24((int2)(1 << 24), (int2)1).y] = 1;").empty());
    CHECK(contains(witnesses("a[mad24(1, 1, 1 << 24)] = 1;"), "a[16777217]"));
    CHECK(contains(witnesses("for (int k = 0; mul24(k, 2) <= 9 * n; k++) a[k] = 1;"), "a[4500]"));
    CHECK(witnesses("a[clamp(i, 2 * n, n)] = 1;").empty());
    CHECK(contains(witnesses("a[clamp(i, n, n)] = 1;"), "a[1000]"));
}

TEST_CASE("a bool that fills a vector is not taken for 1") {
    CHECK(witnesses("bool on = n; a[n + ((int2)on).x] = 1; a[n + ((char4)true).w] = 1;").empty());
    CHECK(witnesses("bool on = n; long2 mask = on; a[n + mask.y] = 1;").empty());
    CHECK(contains(witnesses("bool on = n; a[n + ((int2)(int)on).x] = 1;"), "a[1001]"));
}

TEST_CASE("the star of a pointer type is not taken for an operator") {
    const auto is_found = [](const std::string& body) {
        return witnesses(body, covering, "#define AT(p) *(p)\n") == "0 writes a[1000]/1000";
    };
    CHECK(is_found("global int *p = a, *q = a + n, *r; r = p; p = q; q = r; if (!i) *p = w * *q;"));
    CHECK(is_found("global int (*rows)[8] = (global int(*)[8])a; if (!i) **(rows + 125) = 1;"));
    CHECK(is_found("if (!i) AT(a + n) = -AT(a) * AT(data);"));
}

TEST_CASE("a swizzle that keeps the number of lanes is followed") {
    CHECK(contains(witnesses("int2 v = (int2)(0, n); v = v.yx; a[v.x] = 1;"), "a[1000]"));
    CHECK(witnesses("int2 v = (int2)(n, 0); v.yx = v; a[v.x] = 1;").empty());
    CHECK(contains(
        witnesses("int4 v = (int4)(0, 0, 0, n); a[FLIP(v).x] = 1;", covering, "#define FLIP(v) v.wzyx\n"),
        "a[1000]"));
    CHECK(contains(witnesses("((global int3*)(a + 998))->xyz = 1;"), "a[1000]"));
    CHECK(contains(witnesses("((global int4*)(a - 1))->yx = 1;"), "a[-1]"));
    CHECK(witnesses("global int4* v = (global int4*)a + 249; v->hi.y = v->ww.y + v[0].odd.y;").empty());
    // Wholly inside a macro it looks like a cast, so no lane is trusted.
    CHECK(witnesses("int2 v = (int2)(n, 0); SWAP; a[v.x] = 1;", covering, "#define SWAP v = v.yx\n").empty());
    CHECK(witnesses("float2 f; f = FLIPPED; S s = {(int2)(n, 0)}; s.v.x = 0; a[first(s)] = 1;", covering,
                    "typedef struct { int2 v; } S; int first(S s) { return s.v.x; }\n#define FLIPPED f.yx\n")
              .empty());
}

TEST_CASE("a null pointer may be tested but not used") {
    const auto findings = [](const std::string& body) {
        const std::vector<ArgumentFacts> arguments{{0}};
        return find_out_of_bounds(kernel_in("kernel void k(global int* a) {" + body + "}"), {}, arguments)
            .size();
    };
    CHECK(findings("a[0] = 1;") == 1);
    CHECK(findings("if (a) a[0] = 1; if (a != 0) a[1] = 1; if (!a) return; a[2] = 1;") == 0);
}

TEST_CASE("only the arguments that reach an index or its guard affect bounds") {
    const KernelInfo kernel = kernel_in(R"(
        typedef struct { float scale; int shift; } Options;
        kernel void k(global int* a, int n, int stored, float f, int salt, Options o, global int* unused) {
            int i = get_global_id(0);
            if (i < n) a[i + o.shift] = (stored > 3 ? f : 0) + a[a[i] + salt];
        })");
    std::string affecting;
    for (const Parameter& each : kernel.parameters) affecting += each.affects_bounds ? each.name : "";
    CHECK(affecting == "ano");

    const std::array<int, 3> numbers{10, 0, 1};
    const auto bytes = std::as_bytes(std::span(numbers));
    const std::vector<ArgumentFacts> arguments{{40}, {{}, bytes.first(4)}, {}, {},
                                               {},   {{}, bytes.last(8)},  {}};
    const auto findings = find_out_of_bounds(kernel, covering, arguments);
    REQUIRE(findings.size() == 1);
    CHECK((text_at(findings[0].span) == "a[i + o.shift]" && findings[0].parameter == 0U));
}
