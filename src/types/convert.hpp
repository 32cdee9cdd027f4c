#pragma once

#include <cstddef>

#include "types/value.hpp"

namespace clpipe {

/// Converts to `type` and writes its bytes, leaving padding as it is. A number fills every lane,
/// element and field. A list may be nested or flat. Fields that a mapping omits are zero.
/// Floating-point values round to nearest; any other loss fails with `value-does-not-fit`.
void store(const Value& value, const TypeInfo& type, std::byte* out, const Span& span);
void store(const Value& value, Scalar scalar, std::byte* out, const Span& span);
Value load(const Type& type, const std::byte* bytes);
Value load(Scalar scalar, const std::byte* bytes);

/// The least and the greatest value of an integer type.
Int lowest_of(Scalar scalar);
Int highest_of(Scalar scalar);

}  // namespace clpipe
