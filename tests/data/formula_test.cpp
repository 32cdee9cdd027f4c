#include <cmath>
#include <random>

#include "base/words.hpp"
#include "expr/formula/block_program.hpp"
#include "world.hpp"

namespace clpipe::test {
namespace {

class FormulaMaker {
public:
    /// Each `$` in a form is replaced by a smaller formula.
    std::string make(int depth) {
        if (depth == 0 || pick(5) == 0)
            return one_of(
                "r;c;r;c;0;1;-1;2;3;-7;63;0.5;-0.0;1e300;nan;inf;true;0x7fffffffffffffff;9007199254740993;f["
                "r, c];n[r * 5 + c];u[c];p[c].pos.y;p.id[r];p[r].pos[2]");
        std::string text;
        for (const char letter : one_of(
                 "$+$;$-$;$*$;$/$;$//$;$%$;$<<$;$>>$;$&$;$|$;$^$;$**$;$==$;$!=$;$<$;$>=$;$ and $;$ or $;not "
                 "$;-$;~$;if($,$,$);if(c>1,$,$);if(c>0,n[c-1]//"
                 "c,$);min($,$);max($,$,$);clamp($,$,$);abs($);sign($);"
                 "fabs($);fmod($,$);fdim($,$);ldexp($,$);floor($);round($);sqrt($);atan2($,$);int($);"
                 "uchar($);ulong($);float($);half($);n[$];f[$,c];(float2($,$)*$).y;(p[r].pos+$).x;"
                 "$**2;eq($,$);isnan($);isfinite($);bool($);as_uint($);as_float($);as_long($);length([$,$]);["
                 "1,2.5,3][$];"
                 "sum($+k for k in range(3));mean($ for r in range(c) if $);max($ for c in range($%4,5,2));"
                 "argmin($ for r in range(4) for c in range(r));any($ for c in range(5));all([$,$]);"
                 "sum(n[k%20]*$ for k in "
                 "range(300*(r==1)));min(f[r,c:]-$);argmax(n[$:9:2]);sum(p[r].pos*$)")) {
            text += letter == '$' ? "(" + make(depth - 1) + ")" : std::string(1, letter);
        }
        return text;
    }

    std::string one_of(std::string_view choices) {
        const std::vector<std::string_view> all = split(choices, ';');
        return std::string(all[pick(all.size())]);
    }

private:
    size_t pick(size_t count) { return engine_() % count; }

    std::mt19937 engine_{2024};
};

/// False if the program leaves the block to `evaluate`.
bool run_program(const BlockProgram& program, Range block, const HostArray& out) {
    Machine machine(program.registers);
    machine.out = out.data();
    return program.run(machine, block);
}

World formula_world() {
    World w;
    w.add("f", w.make(w.formula("i", "if(i == 7, nan, (i - 9) / 4)"), "float", {4, 5}));
    w.add("n", w.make(w.formula("i", "i * 7 % 11 - 2"), "short", {20}));
    w.add("u", w.make("[0, 1, 2, 1 << 62, 0xffffffffffffffff]", "ulong", {5}));
    w.add("p", w.make(w.formula("i", "[i, [1, -i, i / 2], 3]"), "Body", {5}));
    return w;
}

}  // namespace

TEST_CASE("formulas take a flat index or one for each axis") {
    World w = formula_world();
    CHECK(w.show(w.formula("rc", "10 * r + c"), "int", {2, 3}) == "0 1 2 10 11 12");
    CHECK(w.show(w.formula("i", "float2(i, -i) * 2"), "int2", {2}) == "[0, 0] [2, -2]");
    CHECK(w.show(w.formula("i", "2 * p[i].id"), "int", {5}) == "0 2 4 6 8");
    CHECK(contains(w.show(w.formula("i", "p[i].id"), "int", {6}), "index 5 is past the end of 'p'"));
    CHECK(w.show(w.formula("i", "p[4 - i]"), "Body", {1}) == "{id: 4, pos: [1, -4, 2], mass: 3}");
    CHECK(w.show(w.formula("i", "sum(n[0:i]) + max(n)"), "int", {3}) == "8 6 11");
    CHECK(w.show(w.formula("i", "u[4] - i"), "ulong", {2}) == "18446744073709551615 18446744073709551614");
    CHECK(w.show(w.formula("i", "1 // (i - 3000)"), "int", {2, 2000}) ==
          "division-by-zero: 1 // 0 divides by zero, at b[1, 1000]");
}

TEST_CASE("a branch that is not taken does not leave the fast path") {
    World w = formula_world();
    const Expr body = w.expr("if(i > 0 and n[i - 1] != 0, 10 // n[i - 1], max(f[0, 1], 0))", {{"i"}});
    Snapshot snapshot(body, Shape{20}, w);
    const auto program = compile_formula(body, {20}, builtin_type("float"), snapshot);
    REQUIRE(program);
    CHECK(run_program(*program, {0, 20}, HostArray::allocate(layout_of("float", {20}))));
}

TEST_CASE("a block program gives what evaluate gives, or nothing") {
    World w = formula_world();
    FormulaMaker maker;
    const Shape extents{4, 5};
    int compared = 0;
    for (int round = 0; round < 4000; ++round) {
        const std::string text = maker.make(3);
        const ArrayLayout layout = layout_of(maker.one_of("double;double;long;float;uchar;float3"), {3});
        const uint64_t first = round % 18;
        Expr body;
        if (failure_of([&] { body = w.expr(text, {{"r"}, {"c"}}); }) != "no failure") continue;
        Snapshot snapshot(body, extents, w);
        const auto program = compile_formula(body, extents, layout.type, snapshot);
        const HostArray fast = HostArray::allocate(layout);
        if (!program || !run_program(*program, {first, first + 3}, fast)) continue;
        const HostArray slow = HostArray::allocate(layout);
        INFO(text << " as " << layout.type->name << " from element " << first);
        for (uint64_t i = 0; i < 3; ++i)
            store(evaluate(body, w, unflatten(first + i, extents)), *layout.type, slow.element(i), {});
        REQUIRE(text_of(fast) == text_of(slow));
        ++compared;
    }
    CHECK(compared > 1000);
}

TEST_CASE("a formula reads back only what it can reach") {
    World w;
    w.add("a", w.make(w.formula("i", "i"), "int", {200, 500}));
    const auto read_by = [&](const std::string& body) {
        w.elements_read = 0;
        const std::string values = w.show(w.formula("i", body), "int", {3});
        return values + " from " + std::to_string(w.elements_read);
    };
    CHECK(read_by("a[7000 + i]") == "7000 7001 7002 from 3");
    CHECK(read_by("a[0] + a[99999 - i]") == "99999 99998 99997 from 4");
    CHECK(read_by("a[i + 1, 7]") == "507 1007 1507 from 3");
    CHECK(read_by("a[i * 500 + 7]") == "7 507 1007 from 3");
    CHECK(read_by("if(i > 0, a[i - 1, 7], -1)") == "-1 7 507 from 2");
    CHECK(read_by("a[a[9000] + i] + len(a) - 100000") == "9000 9001 9002 from 4");
    CHECK(read_by("sum(a[i:i + 2, 1:3])") == "1006 3006 5006 from 8");
    CHECK(read_by("a[(300000 + i) % len(a)]") == "0 1 2 from 3");
    CHECK(read_by("a[a[i] * 40000]") == "0 40000 80000 from 100003");
    CHECK(
        contains(read_by("a[99998 + i]"), "index 100000 is past the end of 'a', which has 100000 elements"));
}

TEST_CASE("a formula gives the same from windows as from whole arrays") {
    World w;
    w.add("a", w.make(w.formula("i", "i"), "int", {256, 128}));
    FormulaMaker maker;
    const std::function<std::string(int)> index = [&](int depth) {
        if (depth == 0) return maker.one_of("r;c;r;c;r*128;c*64;0;1;2;5;31;-3;100;2.0;a[3]");
        std::string text;
        for (const char letter :
             maker.one_of("$+$;$+$;$+$;$-$;$*$;$//$;$%$;$<<$;$>>$;$&$;$|$;$^$;-$;min($,$);"
                          "max($,$);clamp($,$,$);abs($);if(r>c,$,$);int($);$+1000"))
            text += letter == '$' ? "(" + index(depth - 1) + ")" : std::string(1, letter);
        return text;
    };
    int windowed = 0;
    for (int round = 0; round < 1500; ++round) {
        std::string text;
        for (const char letter :
             maker.one_of("a[$];a[$,$];if(c>1,a[$],0);sum(a[$:$]);a[$]+a[$];sum(a[$,$:$])"))
            text += letter == '$' ? index(round % 3 + 1) : std::string(1, letter);
        INFO(text);
        DataSpec spec;
        if (failure_of([&] { spec = w.formula("rc", text); }) != "no failure") continue;
        std::string wanted;
        const std::string failure = failure_of([&] {
            for (uint64_t i = 0; i < 12; ++i)
                wanted += (i > 0 ? " " : "") +
                          to_string(evaluate(std::get<FormulaData>(spec.form).body, w, unflatten(i, {3, 4})));
        });
        w.elements_read = 0;
        const std::string got = w.show(spec, "long", {3, 4});
        REQUIRE((failure == "no failure" ? got == wanted : got.starts_with(failure)));
        windowed += failure == "no failure" && w.elements_read < 4096 ? 1 : 0;
    }
    CHECK(windowed > 300);
}

}  // namespace clpipe::test
