#pragma once

#include <deque>
#include <limits>
#include <mutex>
#include <optional>
#include <string_view>

#include "opencl/driver/opencl.hpp"
#include "opencl/record.hpp"

namespace clpipe {

/// Seconds of `std::chrono::steady_clock`.
double host_clock();

/// Gathers the times of a profiled run. When it is off, it does nothing.
class Timeline {
public:
    /// Times its own life as a `HostPhase`. Any thread may hold one.
    class Phase {
    public:
        Phase(Timeline& timeline, std::string_view activity, std::string_view subject);
        Phase(const Phase&) = delete;
        Phase& operator=(const Phase&) = delete;
        ~Phase();

    private:
        Timeline& timeline_;
        HostPhase phase_;
    };

    explicit Timeline(bool is_on) : is_on_(is_on) {}

    bool is_on() const { return is_on_; }
    /// Starts a command, which lasts from the start of its first event to the end of its last.
    void begin(TimedCommand command);
    /// Belongs to the latest command.
    void add_event(const cl::Event& event);
    /// When the device has finished.
    void move_into(RunRecord& record);

private:
    struct Pending {
        TimedCommand command;
        double host_time = 0;
        cl::Event first;
        cl::Event last;
    };

    void resolve_oldest();

    bool is_on_;
    std::deque<Pending> pending_;
    /// Their times count from `device_origin_`, since a double cannot hold the nanoseconds of a date.
    std::vector<TimedCommand> commands_;
    std::optional<cl_ulong> device_origin_;
    double host_offset_ = std::numeric_limits<double>::lowest();
    std::mutex mutex_;
    std::vector<HostPhase> phases_;
};

}  // namespace clpipe
