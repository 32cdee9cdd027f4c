#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string_view>

#include "expr/expr.hpp"

namespace clpipe {

std::string_view symbol_of(Operator op);
bool is_comparison(Operator op);
/// The shifts, `&`, `|` and `^`.
bool is_bitwise(Operator op);

// On any values. Unknown gives unknown; lists and vectors go item by item, except that `==` and `!=`
// between two of them give one answer. `and` and `or` are lazy, so they are the evaluator's.

Value apply_unary(Operator op, const Value& operand, const Span& span);
Value apply_binary(Operator op, const Value& left, const Value& right, const Span& span);

// The scalar rules behind those, for evaluators that know their types.

/// `+ - * // % ** << >> & | ^`. Nothing on overflow, division by zero, or a negative shift or exponent.
std::optional<Int> integer_operation(Operator op, Int left, Int right);
/// `+ - * / // % **`, with IEEE results for a division by zero.
double real_operation(Operator op, double left, double right);

constexpr Int magnitude(Int number) {
    return number < 0 ? -number : number;
}

/// Up to 2^53, where doubles begin to leave integers out.
constexpr bool suits_double(Int number) {
    return magnitude(number) <= Int{1} << 53;
}
/// `/` gives a double, unless the quotient is whole and too large for one.
Value true_quotient(Int left, Int right, const Span& span);

/// Exact even between an integer and a double. Both must be numbers.
std::partial_ordering compare_numbers(const Value& left, const Value& right, const Span& span);
/// Fails with `integer-overflow` outside [min_int, max_int].
Value checked_integer(Int number, const Span& span);

}  // namespace clpipe
