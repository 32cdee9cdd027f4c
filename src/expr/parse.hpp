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

}  // namespace clpipe
