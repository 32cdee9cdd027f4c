#pragma once

#include <optional>

#include "kernel/launch.hpp"

namespace clpipe {

/// A call that one work-item makes, and that another of its group does not make with it.
struct DivergentBarrier {
    enum class Other { never_gets_there, gets_there_in_other_passes, gives_other_fences };

    /// `barrier`, or another function that the whole group must call.
    Name call;
    Witness reaches;
    /// A global id.
    Size3 other_item{0, 0, 0};
    Other other = Other::never_gets_there;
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
