#include "opencl/queue/timeline.hpp"

#include <algorithm>

#include "opencl/progress.hpp"

namespace clpipe {

void Timeline::begin(TimedCommand command) {
    if (pending_.size() > max_queues * Progress::window) resolve_oldest();
    pending_.push_back({std::move(command), host_clock()});
}

void Timeline::add_event(const cl::Event& event) {
    Pending& latest = pending_.back();
    if (latest.first() == nullptr) latest.first = event;
    latest.last = event;
}

void Timeline::resolve_oldest() {
    Pending oldest = std::move(pending_.front());
    pending_.pop_front();
    if (oldest.first() == nullptr) return;
    oldest.last.wait();
    const cl_ulong queued = oldest.first.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>();
    if (!device_origin_) device_origin_ = queued;
    const auto seconds = [&](cl_ulong time) {
        return static_cast<double>(static_cast<int64_t>(time - *device_origin_)) * 1e-9;
    };
    oldest.command.start = seconds(oldest.first.getProfilingInfo<CL_PROFILING_COMMAND_START>());
    oldest.command.end = seconds(oldest.last.getProfilingInfo<CL_PROFILING_COMMAND_END>());
    // The host read its clock before the driver did, so the largest difference is the closest.
    host_offset_ = std::max(host_offset_, oldest.host_time - seconds(queued));
    commands_.push_back(std::move(oldest.command));
}

std::vector<TimedCommand> Timeline::take() {
    while (!pending_.empty()) resolve_oldest();
    for (TimedCommand& command : commands_) {
        command.start += host_offset_;
        command.end += host_offset_;
    }
    return std::move(commands_);
}

}  // namespace clpipe
