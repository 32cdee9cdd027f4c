#pragma once

#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "opencl/driver/opencl.hpp"
#include "opencl/record.hpp"

namespace clpipe {

/// Reads the times of commands from their events, and puts them on the host's clock.
class Timeline {
public:
    /// Starts a command, which lasts from the start of its first event to the end of its last.
    void begin(TimedCommand command);
    /// Belongs to the latest command.
    void add_event(const cl::Event& event);
    /// When the device has finished.
    std::vector<TimedCommand> take();

private:
    struct Pending {
        TimedCommand command;
        double host_time = 0;
        cl::Event first;
        cl::Event last;
    };

    void resolve_oldest();

    std::deque<Pending> pending_;
    /// Their times count from `device_origin_`, since a double cannot hold the nanoseconds of a date.
    std::vector<TimedCommand> commands_;
    std::optional<cl_ulong> device_origin_;
    double host_offset_ = std::numeric_limits<double>::lowest();
};

}  // namespace clpipe
