#pragma once

#include <memory>
#include <vector>

#include "opencl/driver/opencl.hpp"
#include "opencl/progress.hpp"

namespace clpipe {

/// Keeps a `Progress` up to date.
class ProgressLog {
public:
    /// Resets the part of `progress` that belongs to one of so many devices. Only so many `steps` are
    /// watched.
    ProgressLog(Progress& progress, size_t steps, uint32_t device = 0, uint32_t devices = 1);
    ProgressLog(const ProgressLog&) = delete;
    ProgressLog& operator=(const ProgressLog&) = delete;
    ~ProgressLog();

    const Progress& progress() const { return progress_; }
    /// The place in `Progress::queues` of one of the device's own.
    uint32_t index_of(uint32_t queue) const { return first_queue_ + queue; }
    /// True for a step's first command, which is where kernels mostly crash or hang. Watching every
    /// command would slow loops down.
    bool wants_watching(StepId step);
    /// Call it before the enqueue, since the command may crash before that returns.
    Progress::Command& add(uint32_t queue, StepId step, bool watched);
    void finished(uint32_t queue, uint64_t count);
    /// Has the driver call `finished` when `event` completes.
    void watch(uint32_t queue, uint64_t count, cl::Event& event);

private:
    struct Link;
    struct Notice;

    Progress& progress_;
    uint32_t first_queue_;
    std::shared_ptr<Link> link_;
    std::vector<bool> seen_;
    size_t watches_left_ = 1024;
};

}  // namespace clpipe
