#pragma once

#include <string_view>

#include "base/diagnostic.hpp"
#include "expr/lexer.hpp"

namespace clpipe {

/// Says that `token` stands where `wanted` should, and what a C or Python programmer likely meant.
Diagnostic unexpected_token(const Token& token, const Token& previous, std::string_view wanted);

}  // namespace clpipe
