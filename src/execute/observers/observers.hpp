#pragma once

// The observers that the flags of `RunOptions` ask for.

#include <memory>

#include "execute/observer.hpp"

namespace clpipe {

/// `--guard`: puts known bytes before and after each buffer, which no kernel may change.
std::unique_ptr<Observer> make_guard_bands();

/// `--check-nan`: finds the first kernel that makes a NaN, as opposed to passing one on. It needs poison,
/// or it would find whatever the memory held before.
std::unique_ptr<Observer> make_nan_tracker();

/// Fills memory that has no `init` with a pattern that is a NaN in every floating-point type, and far from
/// 0 and from the limits in every integer type.
std::unique_ptr<Observer> make_poison();
/// Turns the NaNs that are poison into ordinary numbers.
void erase_poison(const HostArray& array);

}  // namespace clpipe
