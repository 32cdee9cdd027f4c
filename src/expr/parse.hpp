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

/// Where `count` bytes of `text`, starting at `from`, stand in the file. `span` may hold escapes and
/// line breaks that `text` lacks.
Span locate(std::string_view text, const Span& span, size_t from, size_t count);

}  // namespace clpipe
