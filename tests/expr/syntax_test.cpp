#include "examples.hpp"

using namespace clpipe;
using namespace clpipe::test;

TEST_CASE("numbers are read in every spelling") {
    check_values({{"1_000", "1000"},
                  {"0xff", "255"},
                  {"0xe+1", "15"},
                  {"0b101", "5"},
                  {"0o17", "15"},
                  {"1e6", "1000000"},
                  {"1.5f", "1.5"},
                  {"0x1p-3", "0.125"},
                  {".5 + 1.", "1.5"},
                  {"0.1f == 0.1", "false"},
                  {"-.inf", "-inf"},
                  {".NaN", "nan"},
                  {"True", "true"},
                  {"5e-324", "5e-324"},
                  {"18446744073709551615", "18446744073709551615"},
                  {"-9223372036854775808", "-9223372036854775808"},
                  {"'a' + \"\\\"b\"", "a\"b"}});
    check_errors({{"1 + 010", "5 bad-number: '010' starts with a zero"},
                  {"1e999", "out of the range of double"},
                  {"4u", "write 4"},
                  {"4x4", "[4, 4]"},
                  {"1__0", "'1__0' is not a number"},
                  {"18446744073709551616", "integer-overflow"}});
}

TEST_CASE("precedence is Python's") {
    check_values({{"1 + 2 * 3", "7"},
                  {"-2 ** 2", "-4"},
                  {"2 ** 3 ** 2", "512"},
                  {"2 ** -1", "0.5"},
                  {"2 ** -1 * 4", "2"},
                  {"1 << 2 + 1", "8"},
                  {"6 & 3 == 2", "true"},
                  {"1 | 2 ^ 3 & 4", "3"},
                  {"not 1 == 2", "true"},
                  {"1 or 0 and 0", "1"},
                  {"3 > 2 > 1", "true"},
                  {"(3 > 2) > 1", "false"},
                  {"1 < 2 < 2", "false"},
                  {"10 - 3 - 2", "5"},
                  {"~5 + 1", "-5"}});
}

TEST_CASE("habits from C and Python get their translation") {
    check_errors({{"n && t", "3 expression-syntax: expected an operator, but found '&&'; write `and`"},
                  {"n || t", "`or`"},
                  {"!n", "`not`"},
                  {"n ? 1 : 2", "if(condition, a, b)"},
                  {"1 if n else 2", "if(condition, a, b)"},
                  {"n = 1", "`==`"},
                  {"(float)n", "float(x)"},
                  {"${n}", "name alone"},
                  {"min(1, 2", "9 expression-syntax: expected ',' or ')'"},
                  {"b[::2:1]", "expected ',' or ']'"},
                  {"\"abc", "no closing quote"},
                  {"2 \xc3\x97 3", "not ASCII"},
                  {"random(0, 1)", "{random: [0, 1], seed: 1}"},
                  {"b(1)", "as in b[i]"},
                  {"2 * i", "`i -> 2 * i`"}});
}

TEST_CASE("unknown names get the nearest") {
    check_errors({{"1 + gird[0]", "5 unknown-name: unknown name 'gird'; did you mean 'grid'?"},
                  {"sqtr(2)", "unknown-function: unknown function or type 'sqtr'; did you mean 'sqrt'?"},
                  {"sizeof(flaot)", "did you mean 'float'?"},
                  {"if(true, 1, typo)", "unknown-name"},
                  {"1 + local(4)", "5 misplaced-word: 'local' cannot be used here"},
                  {"cdiv(1)", "cdiv() takes 2 arguments, but this has 1"}});
    ExprWorld world;
    world.meanings["pi"] = world.meanings["min"] = constant_expr(Value::integer(3), {});
    CHECK(to_string(world.value("min(pi, min + 1)")) == "3");
}

TEST_CASE("templates format their values") {
    ExprWorld world;
    CHECK(to_string(world.rendered("f_${t:04}_${n / 2:02}_${1 / 3:.2f}_${255:x}_${sum(b[1:3])}$${x}.png")) ==
          "f_0003_04_0.33_ff_3${x}.png");
    CHECK_FALSE(world.rendered("a${unknown}").known());
    CHECK(contains(failure_of([&] { world.rendered("${t"); }), "never closed"));
    CHECK(contains(failure_of([&] { world.rendered("${t:999999}"); }), "not a number format"));
    world.t = {Text{"dir", true}, {}};
    CHECK(std::get<Text>(world.rendered("${t}/a").data).from_command_line);
    CHECK_FALSE(std::get<Text>(world.rendered("a/${t}").data).from_command_line);
}

TEST_CASE("a parameter is a number only when all of it is one") {
    const auto literal = [](const std::string& text) { return parse_literal(text, span_over(text)); };
    for (const char* text : {"007.png", "2024-10-15", "1/2", "1.2.3", "*", "*.png", "e5", "", "4x4", "[1]"}) {
        CHECK(std::get<Text>(literal(text).data).text == text);
    }
    CHECK(to_string(literal("-0x10")) == "-16");
    CHECK(to_string(literal("1_000 * 2")) == "2000");
    CHECK(to_string(literal("_ * 2")) == "_ * 2");
    CHECK(to_string(literal("(1)._ * 2")) == "(1)._ * 2");
    CHECK(to_string(literal("1 << 20")) == "1048576");
    CHECK(to_string(literal("\"007\"")) == "007");
    CHECK(contains(failure_of([&] { literal("007"); }), "bad-number"));
}

TEST_CASE("size and depth are limited") {
    ExprWorld world;
    const auto doubled = [&](const char* first, const char* step) {
        return failure_of([&] {
            world.meanings["a"] = world.bound(first);
            for (int i = 0; i < 100; ++i) world.meanings["a"] = world.bound(step);
        });
    };
    CHECK(contains(doubled("t", "a + a"), "expression-too-large: this expression has 1048575 terms"));
    CHECK(contains(doubled("1", "[a]"), "64 levels"));
    CHECK(contains(doubled("'x'", "a + a"), "the limit is 65536"));
    CHECK(contains(failure_of([&] { world.value(std::string(100000, '(')); }), "limit of 256 levels"));
    CHECK(contains(failure_of([&] { world.value(std::string(100000, '-') + "1"); }), "limit of 256 levels"));
}
