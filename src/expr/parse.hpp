#pragma once

#include <optional>
#include <string_view>

#include "expr/expr.hpp"

namespace clpipe {

// `span` is where `text` stands in its file. Each function fails at the offending token.

Expr parse_expr(std::string_view text, const Span& span);
Template parse_template(std::string_view text, const Span& span);

/// A number or a boolean as `params` and `--set` spell it; any other text is a string.
Value parse_literal(std::string_view text, const Span& span);

/// Letters, digits and underscores, not starting with a digit.
bool is_identifier(std::string_view text);
/// A word that an expression never reads as a name, such as `and` or `true`.
bool is_reserved_word(std::string_view text);
/// A generated pipeline may declare it.
inline bool is_usable_name(std::string_view name) {
    return is_identifier(name) && !is_reserved_word(name) && name != "device";
}

/// Where `count` bytes of `text`, starting at `from`, stand in the file. `span` may hold escapes and
/// line breaks that `text` lacks.
Span locate(std::string_view text, const Span& span, size_t from, size_t count);

/// The number that all of `word` spells, with no sign; nothing when it spells none.
/// Fails for one that is ambiguous (`010`) or out of range.
std::optional<Value> read_number(std::string_view word, const Span& span);

/// `true` and `false` in YAML's three spellings.
std::optional<bool> read_boolean(std::string_view word);

/// `nan` and `inf`, also as YAML, JSON and C spell them.
std::optional<double> read_non_finite(std::string_view word);

constexpr const char* ternary_hint = "write if(condition, a, b) in place of `condition ? a : b`";
constexpr const char* formula_hint = "a formula names its index first, as in `i -> 2 * i`";

/// What to write for a name or a function that other languages have; null when there is no advice.
const char* hint_for_name(std::string_view name);

}  // namespace clpipe
