#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "commands/commands.hpp"
#include "isolate/worker.hpp"

namespace clpipe {

/// Decides which case of a suite runs next on each device.
class Dealer {
public:
    /// With `spread`, the devices share the cases. Otherwise each runs them all.
    Dealer(size_t cases, size_t devices, bool spread);

    std::optional<size_t> next(size_t device);
    /// The device gets no further case. True if another one will run `interrupted`, the case that it was at.
    bool retire(size_t device, size_t interrupted);

private:
    /// One for all the devices, or one for each.
    std::vector<std::deque<size_t>> waiting_;
    std::vector<bool> is_retired_;
};

/// Looks for each of a suite's several devices, in a worker, and fails if one is missing.
class DeviceFinder {
public:
    DeviceFinder(const SuiteSettings& settings, Report& report);

    /// For `Request::only_daemon`.
    std::optional<uint32_t> daemon_of(size_t device) const;

private:
    WorkerOptions options_;
    /// With daemons it is stopped and not ended, since a daemon serves no new client for 3 s after one has
    /// left.
    std::optional<Worker> worker_;
    std::vector<DeviceIdentity> found_;
};

}  // namespace clpipe
