#pragma once

#include <array>
#include <optional>
#include <vector>

#include "schedule/scheduler.hpp"

namespace clpipe {

/// Chooses a queue for each command, and the events that it must wait for there.
class QueuePicker {
public:
    /// The first `named` queues belong to steps that name them.
    QueuePicker(uint32_t queues, size_t named);

    /// Sets the queue and the wait list of `placement` from its edges.
    void place(std::optional<uint32_t> wanted, Placement& placement);

private:
    /// For each queue, a serial.
    using Clock = std::array<uint64_t, max_queues>;

    uint32_t pick(const std::vector<Edge>& edges) const;
    uint64_t tail(uint32_t queue) const { return follows_[queue][queue]; }

    uint32_t queues_;
    uint32_t first_free_;
    /// What the last command of each queue is known to come after.
    std::array<Clock, max_queues> follows_{};
};

}  // namespace clpipe
