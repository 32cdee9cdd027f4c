#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "types/value.hpp"

namespace clpipe {

// Values that are made of several: how they are built, picked from, and worked on item by item.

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

/// For two lists that should combine item by item.
[[noreturn]] void fail_with_lengths(uint64_t first, uint64_t second, const Span& span);

using ItemOperation = std::function<Value(std::span<const Value>)>;

/// Applies `operation` to the first item of each composite among `arguments`, then to the second,
/// and so on. Any other argument is repeated. At least one must be a composite.
Value map_items(std::span<const Value> arguments, const Span& span, const ItemOperation& operation);

/// Where the field or the lane `name` is among `count` items with these `names`. Arithmetic on vectors gives
/// plain lists, so the items of a list as long as a vector also go by `x`, `y` and so on.
std::optional<size_t> item_named(std::string_view name, const std::vector<std::string>& names, size_t count);

/// `type(arguments...)`. A fraction is cut off as in C, and a value out of range fails.
Value cast_value(const Type& type, std::span<const Value> arguments, const Span& span);

/// What `as_uint` and its kin, for the type `to`, make of a `from`: a `to`, or else one for each lane.
/// Fails if the sizes differ.
Type same_bits_type(const TypeInfo& from, const Type& to, const Span& span);
/// The scalar of `size` bytes whose bits a computed number has. It is a double if there is no such float.
Scalar computed_scalar(bool is_real, bool is_negative, size_t size);
/// `as_uint(value)` and its kin.
Value same_bits(const Type& to, const Value& value, const Span& span);

}  // namespace clpipe
