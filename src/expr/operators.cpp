#include "expr/operators.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/diagnostic.hpp"
#include "expr/lists.hpp"

namespace clpipe {
namespace {

constexpr size_t max_text_bytes = 65536;

std::optional<Int> in_range(Int number) {
    return number >= min_int && number <= max_int ? std::optional(number) : std::nullopt;
}

std::optional<Int> integer_product(Int left, Int right) {
    uint64_t size = 0;
    if (__builtin_mul_overflow(static_cast<uint64_t>(magnitude(left)),
                               static_cast<uint64_t>(magnitude(right)), &size))
        return std::nullopt;
    return in_range((left < 0) != (right < 0) ? -Int{size} : Int{size});
}

std::optional<Int> integer_power(Int base, Int exponent) {
    if (exponent < 0) return std::nullopt;
    if (magnitude(base) <= 1 && exponent > 2) exponent = 2 - exponent % 2;
    std::optional<Int> result = 1;
    for (; exponent > 0 && result; --exponent) result = integer_product(*result, base);
    return result;
}

Int floor_remainder(Int left, Int right) {
    const Int rest = left % right;
    return rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

double floor_remainder(double left, double right) {
    const double rest = std::fmod(left, right);
    if (rest == 0) return std::copysign(0.0, right);
    return (rest < 0) != (right < 0) ? rest + right : rest;
}

double floor_quotient(double left, double right) {
    if (right == 0) return left / right;
    // floor(left / right) would call 1 // 0.1 ten, although 0.1 is a little more than a tenth.
    const double rest = std::fmod(left, right);
    const double quotient = std::round((left - rest) / right);
    return rest != 0 && (rest < 0) != (right < 0) ? quotient - 1 : quotient;
}

[[noreturn]] void fail_as_overflow(const std::string& what, const Span& span) {
    fail(error("integer-overflow", span,
               fmt::format("{} overflows: integers range from {} to {}", what, to_string(min_int),
                           to_string(max_int)))
             .help("reduce an operand with % or &, or compute in floating point with double(x)"));
}

[[noreturn]] void fail_operation(Operator op, Int left, Int right, const Span& span) {
    const std::string what = fmt::format("{} {} {}", to_string(left), symbol_of(op), to_string(right));
    if (right == 0) {
        fail(
            error("division-by-zero", span, what + " divides by zero")
                .help("guard it with if(divisor == 0, ..., ...), or rule the value out under `constraints`"));
    }
    if (right < 0 && (op == Operator::shift_left || op == Operator::shift_right)) {
        fail(error("bad-operand", span, what + " shifts by a negative count").help("shift the other way"));
    }
    fail_as_overflow(what, span);
}

Value on_integers(Operator op, Int left, Int right, const Span& span) {
    if (op == Operator::divide) return true_quotient(left, right, span);
    if (op == Operator::power && right < 0) {
        return Value::real(std::pow(static_cast<double>(left), static_cast<double>(right)));
    }
    const auto result = integer_operation(op, left, right);
    if (!result) fail_operation(op, left, right, span);
    return Value::integer(*result);
}

bool comparison_holds(Operator op, std::partial_ordering order) {
    switch (op) {
        case Operator::equal: return std::is_eq(order);
        case Operator::less: return std::is_lt(order);
        case Operator::less_equal: return std::is_lteq(order);
        case Operator::greater: return std::is_gt(order);
        case Operator::greater_equal: return std::is_gteq(order);
        default: return !std::is_eq(order);
    }
}

std::partial_ordering compare_mixed(Int left, double right) {
    // Rounding keeps order, so only a tie needs a second look; the double is then a whole number.
    const std::partial_ordering order = static_cast<double>(left) <=> right;
    return std::is_eq(order) ? std::partial_ordering(left <=> static_cast<Int>(right)) : order;
}

Value on_numbers(Operator op, const Value& left, const Value& right, const Span& span) {
    if (is_comparison(op)) return Value::boolean(comparison_holds(op, compare_numbers(left, right, span)));
    if (is_bitwise(op)) return on_integers(op, to_integer(left, span), to_integer(right, span), span);
    const auto a = exact_integer(left);
    const auto b = exact_integer(right);
    if (a && b) return on_integers(op, *a, *b, span);
    return Value::real(real_operation(op, to_real(left, span), to_real(right, span)));
}

Value on_texts(Operator op, const Text& left, const Text& right, const Span& span) {
    if (is_comparison(op)) return Value::boolean(comparison_holds(op, left.text.compare(right.text) <=> 0));
    if (op != Operator::add) {
        fail(error("wrong-type", span,
                   fmt::format("`{}` needs numbers, but both sides are text", symbol_of(op)))
                 .help("text can be compared, and joined with `+`"));
    }
    if (left.text.size() + right.text.size() > max_text_bytes) {
        fail(error("expression-too-large", span,
                   fmt::format("this text has {} bytes, but the limit is {}",
                               left.text.size() + right.text.size(), max_text_bytes)));
    }
    return {Text{left.text + right.text, left.from_command_line}, {}};
}

bool all_equal(const Value& left, const Value& right, const Span& span) {
    const Composite* a = left.parts();
    const Composite* b = right.parts();
    if (a == nullptr && b == nullptr)
        return to_boolean(apply_binary(Operator::equal, left, right, span), span);
    if (a == nullptr || b == nullptr || a->items.size() != b->items.size()) return false;
    const bool by_name = !a->names.empty() && !b->names.empty() && a->names != b->names;
    for (size_t i = 0; i < a->items.size(); ++i) {
        const Value* other = by_name ? b->field(a->names[i]) : &b->items[i];
        if (other == nullptr || !all_equal(a->items[i], *other, span)) return false;
    }
    return true;
}

Value on_composites(Operator op, const Value& left, const Value& right, const Span& span) {
    const bool both = left.parts() != nullptr && right.parts() != nullptr;
    if (both && (op == Operator::equal || op == Operator::not_equal)) {
        if (!left.known() || !right.known()) return {};
        return Value::boolean(all_equal(left, right, span) == (op == Operator::equal));
    }
    return map_items(std::array{left, right}, span, [&](std::span<const Value> items) {
        return apply_binary(op, items[0], items[1], span);
    });
}

}  // namespace

std::string_view symbol_of(Operator op) {
    constexpr std::array<std::string_view, 23> symbols{
        "+",  "-",  "*", "/",  "//", "%",  "**",  "<<", ">>",  "&", "|", "^",
        "==", "!=", "<", "<=", ">",  ">=", "and", "or", "not", "-", "~"};
    return symbols[static_cast<size_t>(op)];
}

bool is_bitwise(Operator op) {
    return op >= Operator::shift_left && op <= Operator::bit_xor;
}

bool is_comparison(Operator op) {
    return op >= Operator::equal && op <= Operator::greater_equal;
}

std::optional<Int> integer_operation(Operator op, Int left, Int right) {
    switch (op) {
        case Operator::add: return in_range(left + right);
        case Operator::subtract: return in_range(left - right);
        case Operator::multiply: return integer_product(left, right);
        case Operator::floor_divide:
            return right == 0 ? std::nullopt : in_range((left - floor_remainder(left, right)) / right);
        case Operator::modulo: return right == 0 ? std::nullopt : in_range(floor_remainder(left, right));
        case Operator::power: return integer_power(left, right);
        case Operator::shift_left:
            if (right < 0 || (right > 63 && left != 0)) return std::nullopt;
            return left == 0 ? 0 : integer_product(left, Int{1} << right);
        case Operator::shift_right:
            return right < 0 ? std::nullopt : in_range(left >> std::min<Int>(right, 64));
        case Operator::bit_and: return in_range(left & right);
        case Operator::bit_or: return in_range(left | right);
        case Operator::bit_xor: return in_range(left ^ right);
        default: return std::nullopt;
    }
}

double real_operation(Operator op, double left, double right) {
    switch (op) {
        case Operator::add: return left + right;
        case Operator::subtract: return left - right;
        case Operator::multiply: return left * right;
        case Operator::divide: return left / right;
        case Operator::floor_divide: return floor_quotient(left, right);
        case Operator::modulo: return floor_remainder(left, right);
        default: return right == 2 ? left * left : std::pow(left, right);
    }
}

Value true_quotient(Int left, Int right, const Span& span) {
    if (right == 0) fail_operation(Operator::divide, left, right, span);
    if (suits_double(left) && suits_double(right))
        return Value::real(static_cast<double>(left) / static_cast<double>(right));
    if (left % right == 0 && !suits_double(left / right)) return checked_integer(left / right, span);
    return Value::real(static_cast<double>(static_cast<long double>(left) / static_cast<long double>(right)));
}

Value checked_integer(Int number, const Span& span) {
    if (!in_range(number)) fail_as_overflow(to_string(number), span);
    return Value::integer(number);
}

std::partial_ordering compare_numbers(const Value& left, const Value& right, const Span& span) {
    const auto a = exact_integer(left);
    const auto b = exact_integer(right);
    if (a && b) return *a <=> *b;
    if (a) return compare_mixed(*a, to_real(right, span));
    if (b) return compare_mixed(-*b, -to_real(left, span));
    return to_real(left, span) <=> to_real(right, span);
}

Value apply_unary(Operator op, const Value& operand, const Span& span) {
    if (is_unknown(operand)) return {};
    if (operand.parts() != nullptr) {
        return map_items({&operand, 1}, span,
                         [&](std::span<const Value> items) { return apply_unary(op, items[0], span); });
    }
    if (op == Operator::logical_not) return Value::boolean(!to_boolean(operand, span));
    if (op == Operator::bit_not) return checked_integer(~to_integer(operand, span), span);
    if (const auto number = exact_integer(operand)) return checked_integer(-*number, span);
    return Value::real(-to_real(operand, span));
}

Value apply_binary(Operator op, const Value& left, const Value& right, const Span& span) {
    if (is_unknown(left) || is_unknown(right)) return {};
    if (left.parts() != nullptr || right.parts() != nullptr) return on_composites(op, left, right, span);
    const auto* a = std::get_if<Text>(&left.data);
    const auto* b = std::get_if<Text>(&right.data);
    return a != nullptr && b != nullptr ? on_texts(op, *a, *b, span) : on_numbers(op, left, right, span);
}

}  // namespace clpipe
