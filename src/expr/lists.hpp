#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "types/value.hpp"

namespace clpipe {

constexpr uint64_t max_list_values = 4'000'000;
constexpr unsigned max_list_depth = 64;

/// Fails past either limit. Lists share their parts, so without a limit a few could double forever.
Value make_list(Composite parts, const Span& span);

inline bool is_unknown(const Value& value) {
    return std::holds_alternative<Unknown>(value.data);
}

inline bool is_nan(const Value& value) {
    const auto* number = std::get_if<double>(&value.data);
    return number != nullptr && std::isnan(*number);
}

using ItemOperation = std::function<Value(std::span<const Value>)>;

/// Applies `operation` to the first item of each composite among `arguments`, then to the second,
/// and so on. Any other argument is repeated. At least one must be a composite.
Value map_items(std::span<const Value> arguments, const Span& span, const ItemOperation& operation);

/// Where the field or the lane `name` is among `count` items with these `names`. Arithmetic on vectors gives
/// plain lists, so a list of a vector's length has lanes too.
std::optional<size_t> item_named(std::string_view name, const std::vector<std::string>& names, size_t count);

/// Calls `visit` with each part of `value` that is not a composite.
void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit);

}  // namespace clpipe
