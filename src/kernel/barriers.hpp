#pragma once

#include <optional>

#include "kernel/launch.hpp"

namespace clpipe {

/// A call that one work-item makes, and that another of its group does not make with it.
struct DivergentBarrier {
    /// `barrier`, or another function that the whole group must call.
    Name call;
    Witness reaches;
    /// A global id.
    Size3 other_item{0, 0, 0};
    /// The other makes that call too, but in other passes of a loop.
    bool other_ever_gets_there = false;
    /// The `return` that ends the other work-item before it, if any.
    Span other_returns;
};

/// An asynchronous copy after which a work-item ends with no `wait_group_events`.
struct UnawaitedCopy {
    Name call;
    Witness starts;
};

struct BarrierFindings {
    std::optional<DivergentBarrier> divergent;
    std::optional<UnawaitedCopy> unawaited;
};

/// It needs a local size.
BarrierFindings find_barrier_faults(const KernelInfo& kernel, LaunchFacts& launch);

}  // namespace clpipe
