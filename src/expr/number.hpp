#pragma once

#include <optional>
#include <string_view>

#include "types/value.hpp"

namespace clpipe {

/// The number that all of `word` spells, with no sign; nothing when it spells none.
/// Fails for one that is ambiguous (`010`) or out of range.
std::optional<Value> read_number(std::string_view word, const Span& span);

/// `true` and `false` in YAML's three spellings.
std::optional<bool> read_boolean(std::string_view word);

/// `nan` and `inf`, also as YAML, JSON and C spell them.
std::optional<double> read_non_finite(std::string_view word);

}  // namespace clpipe
