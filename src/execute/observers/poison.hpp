#pragma once

#include <span>

#include "opencl/memory/transfers.hpp"

namespace clpipe {

/// The run fills the resource with poison before its first step.
bool is_poisoned(const Run& run, const Resource& resource);

/// Poison is a NaN in every floating-point type, and far from 0 and from the limits in every integer type.
void write_poison(Transfers& transfers, const View& target, const Type& element);
bool is_poison(std::span<const std::byte> element);
/// Turns the NaNs that are poison into ordinary numbers.
void erase_poison(const HostArray& array);

}  // namespace clpipe
