#pragma once

#include <optional>

#include "expr/functions.hpp"
#include "types/array.hpp"

namespace clpipe {

// `function` is a reduction. Each takes in every lane of a vector. Integer sums are exact, and
// floating-point sums are compensated, so the order of the elements hardly matters.

Value reduce_value(const Function& function, const Value& value, const Span& span);
Value reduce_array(const Function& function, const HostArray& array, const Member& member, const Span& span);

/// Fails unless `type` is made of numbers of one type, as a struct is not.
void check_reducible(const Function& function, const TypeInfo& type, const Span& span);

}  // namespace clpipe
