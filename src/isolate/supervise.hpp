#pragma once

#include <functional>
#include <optional>

#include "isolate/watch.hpp"

namespace clpipe {

/// Runs `work` in a forked process, so that a driver's crash, or a hang past `timeout` seconds,
/// becomes a diagnostic and `ExitStatus::broken`. Call it before any thread or driver has started.
/// What `work` reports, throws or writes to its standard streams reaches `report` as it happens.
/// `work` may change the environment, and cannot change the caller's memory.
ExitStatus supervise(Report& report, std::optional<double> timeout,
                     const std::function<ExitStatus(Watch&)>& work);

}  // namespace clpipe
