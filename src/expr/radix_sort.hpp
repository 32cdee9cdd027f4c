#pragma once

#include "types/array.hpp"

namespace clpipe {

// `numbers` has one axis of scalars. As in NumPy, they go from the least up, with NaNs last.

HostArray radix_sorted(const HostArray& numbers);
/// Their indices in that order, as `long`. Equal numbers keep their order, and -0 equals 0.
HostArray radix_order(const HostArray& numbers);

}  // namespace clpipe
