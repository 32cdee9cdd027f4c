#pragma once

#include <string_view>

#include "base/diagnostic.hpp"
#include "expr/lexer.hpp"

namespace clpipe {

constexpr const char* ternary_hint = "write if(condition, a, b) in place of `condition ? a : b`";
constexpr const char* formula_hint = "a formula names its index first, as in `i -> 2 * i`";

/// What to write for a name or a function that other languages have; null when there is no advice.
const char* hint_for_name(std::string_view name);

/// Says that `token` stands where `wanted` should, and what a C or Python programmer likely meant.
Diagnostic unexpected_token(const Token& token, const Token& previous, std::string_view wanted);

}  // namespace clpipe
