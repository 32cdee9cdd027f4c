#pragma once

#include <functional>
#include <optional>
#include <span>

#include "types/value.hpp"

namespace clpipe {

// `sort`, `argsort`, `cumsum` and `bincount`. Each takes the numbers of its lists flat, lanes included, and
// gives a packed list. In a dry run that has no data, but it has its length wherever that is known.

Value sorted(std::span<const Value> arguments, const Span& span);
Value sorting_order(std::span<const Value> arguments, const Span& span);
Value running_sums(std::span<const Value> arguments, const Span& span);
Value bin_totals(std::span<const Value> arguments, const Span& span);

/// `cumsum` for a caller that takes it in pieces. Only the total before each block is held.
struct StreamedSums {
    ArrayLayout layout;
    /// Any thread may call it. Empty in a dry run.
    std::function<void(Range elements, std::byte* out)> produce;
};

/// Nothing if not even the length of `list` is known.
std::optional<StreamedSums> stream_running_sums(const Value& list, const Span& span);

}  // namespace clpipe
