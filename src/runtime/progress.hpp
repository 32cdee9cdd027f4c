#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "schedule/scheduler.hpp"

namespace clpipe {

/// What a run is doing. It holds no pointers, so it can lie in memory that is shared with a
/// supervising process, which reads it while the run goes on and after the run has died.
struct Progress {
    static constexpr size_t window = 64;

    struct Queue {
        /// Counts of commands. `finished` may lag behind the device.
        std::atomic<uint64_t> enqueued;
        std::atomic<uint64_t> finished;
        /// The step of command `n` is at `n % window`.
        std::array<std::atomic<StepId>, window> steps;
    };

    std::array<Queue, max_queues> queues;
    /// The step that the host is at, plus 1; 0 before the first.
    std::atomic<StepId> current;
    /// Of the outermost loop; `passes` is 0 when their number is not known.
    std::atomic<uint64_t> pass;
    std::atomic<uint64_t> passes;
};

}  // namespace clpipe
