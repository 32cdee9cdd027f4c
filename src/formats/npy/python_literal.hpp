#pragma once

#include <optional>
#include <string_view>

#include "types/value.hpp"

namespace clpipe {

/// Reads the strings, natural numbers, booleans, tuples, lists and dicts that a .npy header is made of.
/// Nothing if `text` is anything else.
std::optional<Value> parse_python_literal(std::string_view text);

}  // namespace clpipe
