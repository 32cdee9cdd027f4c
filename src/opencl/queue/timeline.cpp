#include "opencl/queue/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "opencl/progress.hpp"

namespace clpipe {

double host_clock() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Timeline::Phase::Phase(Timeline& timeline, std::string_view activity, std::string_view subject)
    : timeline_(timeline) {
    if (timeline.is_on_) phase_ = {fmt::format("{} {}", activity, subject), host_clock()};
}

Timeline::Phase::~Phase() {
    if (!timeline_.is_on_) return;
    phase_.end = host_clock();
    const std::lock_guard lock(timeline_.mutex_);
    timeline_.phases_.push_back(std::move(phase_));
}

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

void Timeline::move_into(RunRecord& record) {
    while (!pending_.empty()) resolve_oldest();
    for (TimedCommand& command : commands_) {
        command.start += host_offset_;
        command.end += host_offset_;
    }
    record.commands = std::move(commands_);
    record.phases = std::move(phases_);
}

}  // namespace clpipe
