#include <cmath>
#include <random>

#include "base/words.hpp"
#include "data/formula/block_program.hpp"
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
                 "uchar($);ulong($);float($);half($);n[$];f[$,c];(float2($,$)*$).y;(p[r].pos+$).x")) {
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
    machine.block = block;
    machine.out = out.data();
    const auto runs = [&](const Instruction& each) { return each(machine); };
    return std::all_of(program.constants.begin(), program.constants.end(), runs) &&
           std::all_of(program.instructions.begin(), program.instructions.end(), runs);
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
    const auto program = compile_formula(body, {20}, builtin_type("float"), w);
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
        const auto program = compile_formula(body, extents, layout.type, w);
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

}  // namespace clpipe::test
