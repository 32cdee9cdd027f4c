#include "expr/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <filesystem>
#include <numbers>

#include "base/diagnostic.hpp"
#include "expr/array_functions.hpp"
#include "expr/lists.hpp"

namespace clpipe {
namespace {

using Arguments = std::span<const Value>;

Value whole_number(double (*rounding)(double), const Value& value, const Span& span) {
    if (const auto number = exact_integer(value)) return Value::integer(*number);
    const double rounded = rounding(to_real(value, span));
    return rounded >= -0x1p63 && rounded < 0x1p64 ? Value::integer(static_cast<Int>(rounded))
                                                  : Value::real(rounded);
}

Value absolute(Arguments x, const Span& span) {
    if (const auto number = exact_integer(x[0])) return Value::integer(magnitude(*number));
    return Value::real(std::fabs(to_real(x[0], span)));
}

double real_sign(double x) {
    return x > 0 ? 1.0 : x < 0 ? -1.0 : x;
}

Value sign_of(Arguments x, const Span& span) {
    if (const auto number = exact_integer(x[0])) return Value::integer(std::clamp<Int>(*number, -1, 1));
    return Value::real(real_sign(to_real(x[0], span)));
}

/// NaN wins, so that it cannot hide in a check such as `max(error) < 1`.
Value extreme(const Value& a, const Value& b, std::partial_ordering keeps_first, const Span& span) {
    const std::partial_ordering order = compare_numbers(a, b, span);
    if (order == std::partial_ordering::unordered) return std::isnan(to_real(a, span)) ? a : b;
    return order == keeps_first || std::is_eq(order) ? a : b;
}

Value smaller(Arguments x, const Span& span) {
    return extreme(x[0], x[1], std::partial_ordering::less, span);
}

Value larger(Arguments x, const Span& span) {
    return extreme(x[0], x[1], std::partial_ordering::greater, span);
}

Value clamped(Arguments x, const Span& span) {
    return extreme(larger(x, span), x[2], std::partial_ordering::less, span);
}

Value ceiling_quotient(Arguments x, const Span& span) {
    const Int a = to_integer(x[0], span);
    const Int b = to_integer(x[1], span);
    if (b == 0) {
        fail(error("division-by-zero", span, fmt::format("this divides {} by zero", to_string(a)))
                 .help("give a divisor of at least 1, or rule 0 out under `constraints`"));
    }
    return checked_integer(a / b + (a % b != 0 && (a < 0) == (b < 0) ? 1 : 0), span);
}

Value next_multiple(Arguments x, const Span& span) {
    return apply_binary(Operator::multiply, ceiling_quotient(x, span), Value::integer(to_integer(x[1], span)),
                        span);
}

uint64_t positive_operand(std::string_view function, const Value& value, const Span& span) {
    const Int number = to_integer(value, span);
    if (number < 1) {
        fail(error("bad-operand", span,
                   fmt::format("{}() needs at least 1, but this is {}", function, to_string(number)))
                 .help("guard it with max(x, 1)"));
    }
    return static_cast<uint64_t>(number);
}

Value integer_log2(Arguments x, const Span& span) {
    return Value::integer(Int{std::bit_width(positive_operand("ilog2", x[0], span))} - 1);
}

Value next_power_of_two(Arguments x, const Span& span) {
    return checked_integer(Int{1} << std::bit_width(positive_operand("next_pow2", x[0], span) - 1), span);
}

Value is_power_of_two(Arguments x, const Span& span) {
    const Int number = to_integer(x[0], span);
    return Value::boolean(number > 0 && (number & (number - 1)) == 0);
}

Value bits_set(Arguments x, const Span& span) {
    const Int number = to_integer(x[0], span);
    if (number < 0) {
        fail(error("bad-operand", span,
                   fmt::format("popcount() needs at least 0, but this is {}", to_string(number)))
                 .help("give it a width with a mask, as in popcount(x & 0xffffffff)"));
    }
    return Value::integer(std::popcount(static_cast<uint64_t>(number)));
}

Value dot_product(Arguments x, const Span& span) {
    Value total = Value::integer(0);
    for_each_leaf(apply_binary(Operator::multiply, x[0], x[1], span),
                  [&](const Value& term) { total = apply_binary(Operator::add, total, term, span); });
    return total;
}

Value vector_length(Arguments x, const Span& span) {
    // In doubles, since the squares of integers may overflow.
    const Value reals = apply_binary(Operator::multiply, x[0], Value::real(1), span);
    return Value::real(std::sqrt(to_real(dot_product(std::array{reals, reals}, span), span)));
}

std::filesystem::path path_operand(const Value& value, const Span& span) {
    if (const auto* text = std::get_if<Text>(&value.data)) return text->text;
    fail(error("wrong-type", span, fmt::format("expected a path, but this is {}", to_string(value))));
}

constexpr Function real_function(std::string_view name, double (*unary)(double)) {
    return {name, Function::Kind::itemwise, 1, 1, nullptr, unary, nullptr};
}

constexpr Function real_function2(std::string_view name, double (*binary)(double, double)) {
    return {name, Function::Kind::itemwise, 2, 2, nullptr, nullptr, binary};
}

template <double (*rounding)(double)>
Function rounding_function(std::string_view name) {
    const auto apply = [](Arguments x, const Span& span) { return whole_number(rounding, x[0], span); };
    return {name, Function::Kind::itemwise, 1, 1, apply, rounding, nullptr};
}

void add_real_functions(std::vector<Function>& table) {
    table.insert(table.end(),
                 {
                     real_function("sqrt", ::sqrt),
                     real_function("cbrt", ::cbrt),
                     real_function("fabs", ::fabs),
                     real_function("exp", ::exp),
                     real_function("exp2", ::exp2),
                     real_function("expm1", ::expm1),
                     real_function("log", ::log),
                     real_function("log2", ::log2),
                     real_function("log10", ::log10),
                     real_function("log1p", ::log1p),
                     real_function("sin", ::sin),
                     real_function("cos", ::cos),
                     real_function("tan", ::tan),
                     real_function("asin", ::asin),
                     real_function("acos", ::acos),
                     real_function("atan", ::atan),
                     real_function("sinh", ::sinh),
                     real_function("cosh", ::cosh),
                     real_function("tanh", ::tanh),
                     real_function("asinh", ::asinh),
                     real_function("acosh", ::acosh),
                     real_function("atanh", ::atanh),
                     real_function("erf", ::erf),
                     real_function("erfc", ::erfc),
                     real_function("tgamma", ::tgamma),
                     real_function("logb", ::logb),
                     real_function("lgamma",
                                   [](double x) {
                                       int sign = 0;
                                       return lgamma_r(x, &sign);
                                   }),
                     real_function("rsqrt", [](double x) { return 1 / std::sqrt(x); }),
                     real_function("exp10", [](double x) { return std::pow(10.0, x); }),
                     real_function("radians", [](double x) { return x * (std::numbers::pi / 180); }),
                     real_function("degrees", [](double x) { return x * (180 / std::numbers::pi); }),
                     real_function2("atan2", ::atan2),
                     real_function2("hypot", ::hypot),
                     real_function2("fmod", ::fmod),
                     real_function2("remainder", ::remainder),
                     real_function2("copysign", ::copysign),
                     real_function2("fmin", ::fmin),
                     real_function2("fmax", ::fmax),
                     real_function2("fdim", ::fdim),
                     real_function2("nextafter", ::nextafter),
                     real_function2("ldexp",
                                    [](double x, double n) {
                                        return std::ldexp(
                                            x, static_cast<int>(std::fmin(std::fmax(n, -9999), 9999)));
                                    }),
                     rounding_function<::floor>("floor"),
                     rounding_function<::ceil>("ceil"),
                     rounding_function<::round>("round"),
                     rounding_function<::trunc>("trunc"),
                     rounding_function<::rint>("rint"),
                 });
}

void add_itemwise_functions(std::vector<Function>& table) {
    const auto add = [&](std::string_view name, unsigned count,
                         decltype(Function::apply) apply) -> Function& {
        return table.emplace_back(Function{name, Function::Kind::itemwise, count, count, apply});
    };
    add("abs", 1, absolute).unary = ::fabs;
    add("sign", 1, sign_of).unary = real_sign;
    add("pow", 2, [](Arguments x, const Span& s) {
        return apply_binary(Operator::power, x[0], x[1], s);
    }).binary = ::pow;
    add("clamp", 3, clamped);
    add("cdiv", 2, ceiling_quotient);
    add("round_up", 2, next_multiple);
    add("ilog2", 1, integer_log2);
    add("is_pow2", 1, is_power_of_two);
    add("next_pow2", 1, next_power_of_two);
    add("popcount", 1, bits_set);
    add("bool", 1, [](Arguments x, const Span& s) { return Value::boolean(to_boolean(x[0], s)); });
    add("isnan", 1, [](Arguments x, const Span& s) { return Value::boolean(std::isnan(to_real(x[0], s))); });
    add("isinf", 1, [](Arguments x, const Span& s) { return Value::boolean(std::isinf(to_real(x[0], s))); });
    add("isfinite", 1,
        [](Arguments x, const Span& s) { return Value::boolean(std::isfinite(to_real(x[0], s))); });
    add("fma", 3, [](Arguments x, const Span& s) {
        return Value::real(std::fma(to_real(x[0], s), to_real(x[1], s), to_real(x[2], s)));
    });
    add("mix", 3, [](Arguments x, const Span& s) {
        return Value::real(to_real(x[0], s) + (to_real(x[1], s) - to_real(x[0], s)) * to_real(x[2], s));
    });
    add("stem", 1, [](Arguments x, const Span& s) { return Value::text(path_operand(x[0], s).stem()); });
    add("filename", 1,
        [](Arguments x, const Span& s) { return Value::text(path_operand(x[0], s).filename()); });
}

std::optional<Int> multiply_add(Int x, Int y, Int z) {
    Int result = 0;
    const bool overflows =
        __builtin_mul_overflow(x, y, &result) || __builtin_add_overflow(result, z, &result);
    return overflows ? std::nullopt : std::optional(result);
}

/// IEEE's remainder: the quotient is rounded to nearest, and to even in a tie.
std::optional<Int> nearest_remainder(Int x, Int y, Int /*unused*/) {
    if (y == 0) return std::nullopt;
    const Int rest = x % y;
    const Int excess = 2 * magnitude(rest) - magnitude(y);
    if (excess < 0 || (excess == 0 && x / y % 2 == 0)) return rest;
    return rest < 0 ? rest + magnitude(y) : rest - magnitude(y);
}

void add_exact_forms(std::vector<Function>& table) {
    using Whole = std::optional<Int>;
    const auto add = [&](std::string_view name, decltype(Function::exact) exact) {
        std::ranges::find(table, name, &Function::name)->exact = exact;
    };
    add("fabs", [](Int x, Int, Int) -> Whole { return magnitude(x); });
    add("copysign", [](Int x, Int y, Int) -> Whole { return y < 0 ? -magnitude(x) : magnitude(x); });
    add("fmin", [](Int x, Int y, Int) -> Whole { return std::min(x, y); });
    add("fmax", [](Int x, Int y, Int) -> Whole { return std::max(x, y); });
    add("fdim", [](Int x, Int y, Int) -> Whole { return std::max<Int>(x - y, 0); });
    add("fmod", [](Int x, Int y, Int) { return y == 0 ? Whole() : Whole(x % y); });
    add("remainder", nearest_remainder);
    add("ldexp", [](Int x, Int n, Int) { return integer_operation(Operator::shift_left, x, n); });
    add("logb", [](Int x, Int, Int) {
        return x == 0 ? Whole() : Whole(Int{std::bit_width(static_cast<uint64_t>(magnitude(x)))} - 1);
    });
    add("fma", multiply_add);
    add("mix", [](Int x, Int y, Int share) { return multiply_add(y - x, share, x); });
}

/// Small results stay doubles, as in C: `ldexp(1, 10)` as a define must not divide as an integer.
std::optional<Int> exact_result(const Function& function, Arguments arguments) {
    std::array<Int, 3> x{};
    for (size_t i = 0; i < arguments.size(); ++i) {
        const std::optional<Int> number = exact_integer(arguments[i]);
        if (!number) return std::nullopt;
        x[i] = *number;
    }
    const std::optional<Int> result = function.exact(x[0], x[1], x[2]);
    if (!result || *result < min_int || *result > max_int) return std::nullopt;
    const bool rounds =
        !std::ranges::all_of(x, suits_double) || static_cast<Int>(static_cast<double>(*result)) != *result;
    return rounds ? result : std::nullopt;
}

template <Operator op>
Value compared(Arguments x, const Span& span) {
    return apply_binary(op, x[0], x[1], span);
}

void add_array_functions(std::vector<Function>& table) {
    using Kind = Function::Kind;
    const std::array<Function, 8> added{{
        {"eq", Kind::itemwise, 2, 2, compared<Operator::equal>},
        {"ne", Kind::itemwise, 2, 2, compared<Operator::not_equal>},
        {"sort", Kind::array, 1, 1, sorted},
        {"argsort", Kind::array, 1, 1, sorting_order},
        {"cumsum", Kind::array, 1, 1, running_sums},
        {"bincount", Kind::array, 2, 3, bin_totals},
        {.name = "argmin", .kind = Kind::reduction, .reduction = Reduction::argmin},
        {.name = "argmax", .kind = Kind::reduction, .reduction = Reduction::argmax},
    }};
    for (const Function& function : added) table.emplace_back(function).yields_to_types = true;
}

std::vector<Function> function_table() {
    using Kind = Function::Kind;
    constexpr unsigned any_number = ~0U;
    std::vector<Function> table{
        {"if", Kind::choice, 3, 3},
        {.name = "min",
         .kind = Kind::reduction,
         .most_arguments = any_number,
         .apply = smaller,
         .reduction = Reduction::min},
        {.name = "max",
         .kind = Kind::reduction,
         .most_arguments = any_number,
         .apply = larger,
         .reduction = Reduction::max},
        {.name = "sum", .kind = Kind::reduction, .reduction = Reduction::sum},
        {.name = "mean", .kind = Kind::reduction, .reduction = Reduction::mean},
        {.name = "any", .kind = Kind::reduction, .reduction = Reduction::any},
        {.name = "all", .kind = Kind::reduction, .reduction = Reduction::all},
        {"dot", Kind::whole, 2, 2, dot_product},
        {"length", Kind::whole, 1, 1, vector_length},
    };
    for (const char* name : {"len", "sizeof", ".shape", ".width", ".height", ".depth"}) {
        table.push_back({name, Kind::geometry});
    }
    add_itemwise_functions(table);
    add_real_functions(table);
    add_exact_forms(table);
    add_array_functions(table);
    return table;
}

}  // namespace

std::span<const Function> functions() {
    static const std::vector<Function> table = function_table();
    return table;
}

const Function* find_function(std::string_view name) {
    for (const Function& function : functions()) {
        if (function.name == name) return &function;
    }
    return nullptr;
}

Value call_function(const Function& function, std::span<const Value> arguments, const Span& span) {
    const bool whole = function.kind == Function::Kind::whole;
    bool has_lists = false;
    for (const Value& argument : arguments) {
        if (whole ? !argument.known() : is_unknown(argument)) return {};
        has_lists = has_lists || argument.parts() != nullptr;
    }
    if (has_lists && !whole) {
        return map_items(arguments, span,
                         [&](Arguments items) { return call_function(function, items, span); });
    }
    if (const auto whole_result =
            function.exact != nullptr ? exact_result(function, arguments) : std::nullopt)
        return Value::integer(*whole_result);
    if (function.apply != nullptr) return function.apply(arguments, span);
    const double first = to_real(arguments[0], span);
    if (function.unary != nullptr) return Value::real(function.unary(first));
    return Value::real(function.binary(first, to_real(arguments[1], span)));
}

}  // namespace clpipe
