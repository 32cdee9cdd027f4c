#pragma once

#include <span>

#include "types/value.hpp"

namespace clpipe {

// `sort`, `argsort`, `cumsum` and `bincount`. Each takes the numbers of its lists flat, lanes included, and
// gives a packed list. In a dry run that has no data, but it has its length wherever that is known.

Value sorted(std::span<const Value> arguments, const Span& span);
Value sorting_order(std::span<const Value> arguments, const Span& span);
Value running_sums(std::span<const Value> arguments, const Span& span);
Value bin_totals(std::span<const Value> arguments, const Span& span);

}  // namespace clpipe
