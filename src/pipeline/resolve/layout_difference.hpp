#pragma once

#include "base/diagnostic.hpp"
#include "types/type.hpp"

namespace clpipe {

/// The `struct-layout` error for two structs that differ, with both laid out side by side.
Diagnostic layout_difference(const TypeInfo& ours, const TypeInfo& kernels);

}  // namespace clpipe
