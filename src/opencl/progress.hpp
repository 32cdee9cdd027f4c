#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "schedule/scheduler.hpp"

namespace clpipe {

constexpr uint32_t queues_each(size_t devices) {
    return static_cast<uint32_t>(
        std::clamp<size_t>(most_devices / std::max<size_t>(devices, 1), 1, max_queues));
}

/// What a run is doing. It starts as all zeros and holds no pointers, so it can lie in memory that is shared
/// with a supervising process, which reads it while the run goes on and after the run has died.
struct Progress {
    /// No queue has more commands in flight.
    static constexpr size_t window = 2048;

    struct Command {
        std::atomic<StepId> step;
        /// `finished` passes it the moment that the device does.
        std::atomic<bool> watched;
        /// It cannot start until queue `blocker` has finished `blocked_until` commands.
        std::atomic<uint8_t> blocker;
        std::atomic<uint64_t> blocked_until;
    };

    struct Queue {
        /// Counts of commands. `finished` may lag behind the device.
        std::atomic<uint64_t> enqueued;
        std::atomic<uint64_t> finished;
        /// Command `n` is at `n % window`.
        std::array<Command, window> commands;
    };

    /// Each of several devices has `queues_each` of them, one device after the other.
    std::array<Queue, most_devices> queues;
    std::atomic<uint32_t> devices;
    /// The step that the host is at, plus 1; 0 before the first.
    std::atomic<uint32_t> current;
    /// That step's host function is running.
    std::atomic<bool> in_host_function;
    /// Of the outermost loop; `passes` is 0 when their number is not known.
    std::atomic<uint64_t> pass;
    std::atomic<uint64_t> passes;
};

/// The steps that the device may be working on, each once. Those only queued are left out where
/// that is known. With no `device`, all of them count.
std::vector<StepId> steps_in_flight(const Progress& progress, std::optional<uint32_t> device = {});

}  // namespace clpipe
