#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "opencl/build.hpp"
#include "opencl/progress.hpp"
#include "opencl/record.hpp"

namespace clpipe {

/// A run's buffers and images, as a tool sees them between two commands.
struct DeviceMemory {
    std::function<HostArray(const View&)> read;
    /// Only on Oclgrind: the pointer that a kernel gets for a whole buffer, as its log shows it.
    std::function<uint64_t(ResourceId)> address_of;
};

/// Lets a tool look at the data between steps. A run with one is serial.
class Inspector {
public:
    virtual ~Inspector() = default;
    /// The device has finished `command`. A failure ends the run.
    virtual void after(const Command& command, WalkState& state, const DeviceMemory& memory) = 0;
};

struct RunOptions {
    Path out = ".";
    /// Where goldens wait until the caller accepts the run; empty means `out`.
    Path staging;
    bool serial = false;
    /// Fills memory that has no `init` with a pattern that no test expects.
    bool poison = false;
    /// Surrounds buffers with checked bands.
    bool guard = false;
    bool check_nan = false;
    bool update_golden = false;
    /// Times each command from its event.
    bool profile = false;
    /// Leaves out `save` and `print`, for repeated timing.
    bool discard_output = false;
    /// Ends the run when this step has run once.
    std::optional<StepId> stop_after;
    /// The slots of names whose data is saved as NAME.npy at the end.
    std::vector<uint32_t> dump;
    /// Gets the text of each `print`, without a line end, in the order of the steps.
    std::function<void(const std::string&)> print;
    /// Gets each diagnostic as it is added, so that a later crash does not lose it. May be empty.
    std::function<void(const Diagnostic&)> found;
    /// Both may be null.
    Progress* progress = nullptr;
    Inspector* inspector = nullptr;
};

}  // namespace clpipe
