#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <set>
#include "base/files.hpp"
#include "pipeline/step.hpp"

namespace clpipe {

inline double host_clock() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// One command on the device. Times are seconds of `host_clock`.
struct TimedCommand {
    StepId step;
    /// The scheduler's serial.
    uint64_t serial = 0;
    uint32_t queue = 0;
    double start = 0;
    double end = 0;
    /// What a transfer, a fill or a copy moved.
    uint64_t bytes = 0;
    /// The serials of the commands that it had to follow.
    std::vector<uint64_t> follows;
    std::string position;
    /// Into `Pipeline::devices`.
    uint32_t device = 0;
    /// Of a transfer that the step needs: what it does, such as "send a[0:64] from 'left'", and why.
    std::string transfer;
    std::string reason;
};

/// Work on the host, on the same clock.
struct HostPhase {
    std::string name;
    double start = 0;
    double end = 0;
};

/// A golden that a run would write. Nothing is at `path` until the caller accepts the run.
struct GoldenUpdate {
    Path path;
    /// The run's data, in the golden's format.
    Path staged;
    Span span;
    /// False when the golden exists and the data is within its tolerance.
    bool differs = true;
};

struct RunRecord {
    uint64_t launches = 0;
    /// Executions of `expect` and `assert`.
    uint64_t checks = 0;
    uint64_t failed_checks = 0;
    /// One of them may have looked at data of the device.
    bool has_checked_data = false;
    double seconds = 0;
    /// From one device to another.
    uint64_t moved_bytes = 0;
    std::vector<Path> saved;
    /// The data files that it read as they were before the run.
    std::set<Path> inputs;
    std::vector<GoldenUpdate> goldens;
    /// Only with `RunMode::timed`.
    std::vector<TimedCommand> commands;
    std::vector<HostPhase> phases;
};

}  // namespace clpipe
