#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "expr/fold.hpp"
#include "expr/number.hpp"
#include "expr/operators.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

std::optional<Value> signed_number(std::string_view word, const Span& span) {
    const bool negative = word.starts_with('-');
    if (negative || word.starts_with('+')) word.remove_prefix(1);
    std::optional<Value> number = read_number(word, span);
    if (const auto special = read_non_finite(word)) number = Value::real(*special);
    if (number && negative) number->data = apply_unary(Operator::negate, *number, span).data;
    return number;
}

/// Sizes are often written `1 << 20` or `4 * 1024`. With only `-` or `/`, text may be a date or a path.
std::optional<Value> written_product(std::string_view text, const Span& span) {
    const bool only_arithmetic = text.find_first_not_of("0123456789_. ()*<+-/") == std::string_view::npos;
    if (!only_arithmetic || text.find_first_of("*<") == std::string_view::npos) return std::nullopt;
    Expr expr;
    if (!Diagnostics().attempt([&] { expr = parse_expr(text, span); })) return std::nullopt;
    const auto has_name = [](const auto& self, const Expr& node) -> bool {
        for (const Expr& operand : node->operands) {
            if (self(self, operand)) return true;
        }
        return !node->name.empty();
    };
    return has_name(has_name, expr) ? std::nullopt : std::optional(evaluate_constant(expr));
}

}  // namespace

Value parse_literal(std::string_view text, const Span& span) {
    const std::string_view word = trimmed(text);
    if (const auto truth = read_boolean(word)) return Value::boolean(*truth);
    if (auto number = signed_number(word, span)) return *number;
    if (auto number = written_product(word, span)) return *number;
    // Quotes of its own keep text such as "007" from being read as a number.
    const bool quoted = word.size() >= 2 && word[0] == '"' && word.find('"', 1) == word.size() - 1;
    return Value::text(std::string(quoted ? word.substr(1, word.size() - 2) : text));
}

}  // namespace clpipe
