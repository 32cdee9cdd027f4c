#pragma once

#include <vector>

#include "kernel/launch.hpp"

namespace clpipe {

/// Two work-items touch one element, at least one of them writes it, and nothing orders them. Two atomics are
/// no race, and neither are two writes of what may be the same value.
struct KernelRace {
    struct Side : ElementAccess {
        /// It reads and writes, as `+=` does.
        bool updates = false;
        bool is_atomic = false;
    };

    /// `first` writes.
    Side first;
    Side second;
    bool is_local = false;
    bool in_one_group = false;
    /// The launch has no other group.
    bool is_only_group = false;
    /// The reader goes on to write that element itself, as in `a[0] = a[0] + 1`.
    bool both_change_it = false;
    /// One of them is an asynchronous copy that the other does not wait for.
    bool lacks_wait = false;
    /// A barrier between the two that does not order them: it lacks the fence flag, or they are in two
    /// groups.
    Span barrier;
};

/// At most one for each buffer, image or local array. It needs a local size.
std::vector<KernelRace> find_races(const KernelInfo& kernel, LaunchFacts& launch);

}  // namespace clpipe
