#include <random>

#include "examples.hpp"
#include "expr/operators.hpp"

using namespace clpipe;
using namespace clpipe::test;

TEST_CASE("division and remainder round down") {
    check_values({{"7 / 2", "3.5"},
                  {"-7 // 2", "-4"},
                  {"-7 % 2", "1"},
                  {"7 % -2", "-1"},
                  {"-7.5 % 2", "0.5"},
                  {"1 // 0.1", "9"},
                  {"1 / 0.0", "inf"},
                  {"cdiv(7, 2)", "4"},
                  {"cdiv(-7, 2)", "-3"},
                  {"cdiv(7, -2)", "-3"},
                  {"cdiv(-7, -2)", "4"},
                  {"round_up(1e3, 256)", "1024"},
                  {"-1 >> 70", "-1"},
                  {"true + true", "2"},
                  {"0xfffffffffffffffe / 2", "9223372036854775807"}});
    check_errors({{"1 / 0", "division-by-zero: 1 / 0 divides by zero"},
                  {"cdiv(1, 0)", "division-by-zero"},
                  {"1.5 << 1", "not-an-integer"},
                  {"1 << -1", "bad-operand: 1 << -1 shifts by a negative count"},
                  {"ilog2(0)", "at least 1, but this is 0"}});
}

TEST_CASE("integers are exact or fail") {
    check_values({{"2 ** 63 + (2 ** 63 - 1)", "18446744073709551615"},
                  {"(-2) ** 63", "-9223372036854775808"},
                  {"(-1) ** 0xffffffffffffffff", "-1"},
                  {"2 ** 53 + 1 > 2.0 ** 53", "true"},
                  {"0xffffffffffffffff < 2.0 ** 64", "true"},
                  {"2.0 ** 53 < 2 ** 53 + 1", "true"},
                  {"0.5 > 0", "true"},
                  {"nan != nan", "true"},
                  {"1 < nan", "false"}});
    check_errors({{"1 << 64", "integer-overflow: 1 << 64 overflows"},
                  {"2 ** 64", "integer-overflow"},
                  {"-(2 ** 63) - 1", "integer-overflow"},
                  {"0xffffffffffffffff * 0xffffffffffffffff", "integer-overflow"},
                  {"~0xffffffffffffffff", "integer-overflow"}});
}

TEST_CASE("quotient and remainder give back the dividend") {
    std::mt19937_64 random(1);
    const auto any_integer = [&] { return Int{static_cast<int64_t>(random())} >> (random() % 64); };
    for (int i = 0; i < 2000; ++i) {
        const Int a = any_integer();
        const Int b = any_integer() | 1;
        const Int rest = *integer_operation(Operator::modulo, a, b);
        const bool holds = *integer_operation(Operator::floor_divide, a, b) * b + rest == a &&
                           (b > 0 ? rest >= 0 && rest < b : rest <= 0 && rest > b);
        REQUIRE(holds);
    }
}

TEST_CASE("functions keep integers that a double would round") {
    check_values({{"sign(-5) * 9007199254740993", "-9007199254740993"},
                  {"sign(-0.5)", "-1"},
                  {"fabs(-9007199254740993)", "9007199254740993"},
                  {"copysign(9007199254740993, -1)", "-9007199254740993"},
                  {"fmax(9007199254740993, 0)", "9007199254740993"},
                  {"fmin(9007199254740993, 1 << 60)", "9007199254740993"},
                  {"fdim(9007199254740993, 1 << 53)", "1"},
                  {"fmod(-9007199254740993, 10)", "-3"},
                  {"remainder(9007199254740995, 2)", "-1"},
                  {"ldexp(9007199254740993, 1)", "18014398509481986"},
                  {"logb((1 << 63) - 1)", "62"},
                  {"fma(1 << 30, 1 << 30, 1)", "1152921504606846977"},
                  {"mix(0, 9007199254740993, 1)", "9007199254740993"},
                  {"mean([9007199254740992, 9007199254740994])", "9007199254740993"},
                  {"1 / fabs(0)", "inf"},
                  {"isnan(fmod(9007199254740993, 0))", "true"}});
}

TEST_CASE("functions") {
    check_values({{"min(3, 1.5, 2)", "1.5"},
                  {"max([1, 7], 4)", "[4, 7]"},
                  {"max(1, nan)", "nan"},
                  {"abs(-3)", "3"},
                  {"clamp(9, 0, 5)", "5"},
                  {"round(2.5)", "3"},
                  {"floor(-0.5)", "-1"},
                  {"ilog2(1025)", "10"},
                  {"is_pow2(0)", "false"},
                  {"next_pow2(5)", "8"},
                  {"pow(3, 39)", "4052555153018976267"},
                  {"hypot(3, 4)", "5"},
                  {"isnan(sqrt(-1))", "true"},
                  {"length([3, 4])", "5"},
                  {"stem('a/b.c.png') + filename('a/b.png')", "b.cb.png"},
                  {"sum([1e100, 1, -1e100])", "1"},
                  {"sizeof(real)", "8"},
                  {"sizeof(float3[2])", "32"},
                  {"sizeof(Particle)", "48"},
                  {"device.local_mem_size", "1024"},
                  {"has_extension('cl_khr_fp64')", "true"}});
}

TEST_CASE("type names cast and construct") {
    check_values({{"int(-2.7)", "-2"},
                  {"double(float(0.1))", "0.10000000149011612"},
                  {"half(2049)", "2048"},
                  {"float4(1)", "[1, 1, 1, 1]"},
                  {"int4(int2(1, 2), 3.9, 4)", "[1, 2, 3, 4]"},
                  {"(2 * float3(1, 2, 3) + 1).z", "7"},
                  {"int2(1, 2) == [1, 2]", "true"},
                  {"Particle([1, 2, 3], 4, 5)", "{pos: [1, 2, 3], width: 4, history: [5, 5, 5, 5]}"},
                  {"[[1, 2], [3, 4]][1, 0]", "3"}});
    check_errors({{"uchar(256)", "256 does not fit in uchar"},
                  {"int(nan)", "value-does-not-fit"},
                  {"int2(1, 2, 3)", "int2 takes 2 values, but this has 3"},
                  {"[1, 2] + [1, 2, 3]", "wrong-count"},
                  {"1 + 'a'", "wrong-type"},
                  {"int2(1, 2).z", "int2 has no field 'z'"}});
    CHECK(type_of(ExprWorld().value("ushort2(t)"))->name == "ushort2");
}

TEST_CASE("a branch that is not taken is not evaluated") {
    check_values({{"if(n == 8, 1, 1 / 0)", "1"},
                  {"if(t == 3, 1, 1 / 0)", "1"},
                  {"t < 3 and b[99]", "false"},
                  {"0 or 5", "5"},
                  {"if(unknown, 1 / 0, 2)", "?"},
                  {"unknown and b[99]", "?"},
                  {"false and unknown", "false"},
                  {"min(unknown, 1) + 1", "?"}});
    check_errors(
        {{"if(t == 3, 1 / 0, 1)", "12 division-by-zero"}, {"if([1], 1, 2)", "all(...) or any(...)"}});
    ExprWorld world;
    CHECK(bind_guarded(parse_expr("1 / 0", {}), world)->kind == ExprNode::Kind::binary);
    CHECK(world.bound("len(b[2:]) * grid.shape[1] + n")->kind == ExprNode::Kind::constant);
}
