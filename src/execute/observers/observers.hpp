#pragma once

// The observers that the flags of `RunOptions` ask for, apart from `Poison`.

#include <memory>

#include "execute/observer.hpp"

namespace clpipe {

/// `--guard`: puts known bytes before and after each buffer, which no kernel may change.
std::unique_ptr<Observer> make_guard_bands();

/// `--check-nan`: finds the first kernel that makes a NaN, as opposed to passing one on. It needs poison,
/// or it would find whatever the memory held before.
std::unique_ptr<Observer> make_nan_tracker();

}  // namespace clpipe
