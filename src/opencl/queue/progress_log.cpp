#include "opencl/queue/progress_log.hpp"

#include <mutex>
#include <span>

namespace clpipe {
namespace {

void raise_to(std::atomic<uint64_t>& counter, uint64_t count) {
    for (uint64_t seen = counter; seen < count && !counter.compare_exchange_weak(seen, count);) {
    }
}

}  // namespace

/// A driver may call back after the run has ended, so the run cuts this link.
struct ProgressLog::Link {
    std::mutex mutex;
    Progress* progress = nullptr;
};

struct ProgressLog::Notice {
    std::shared_ptr<Link> link;
    uint32_t queue = 0;
    uint64_t count = 0;

    static void CL_CALLBACK deliver(cl_event /*event*/, cl_int status, void* data) {
        const std::unique_ptr<Notice> notice(static_cast<Notice*>(data));
        const std::lock_guard lock(notice->link->mutex);
        if (status != CL_COMPLETE || notice->link->progress == nullptr) return;
        raise_to(notice->link->progress->queues[notice->queue].finished, notice->count);
    }
};

ProgressLog::ProgressLog(Progress& progress, size_t steps, uint32_t device, uint32_t devices)
    : progress_(progress),
      first_queue_(device * queues_each(devices)),
      link_(std::make_shared<Link>()),
      seen_(steps) {
    link_->progress = &progress_;
    for (Progress::Queue& queue : std::span(progress_.queues).subspan(first_queue_, queues_each(devices)))
        queue.enqueued = queue.finished = 0;
    progress_.devices = devices;
    progress_.current = 0;
    progress_.pass = progress_.passes = 0;
}

ProgressLog::~ProgressLog() {
    const std::lock_guard lock(link_->mutex);
    link_->progress = nullptr;
}

bool ProgressLog::wants_watching(StepId step) {
    if (step >= seen_.size() || seen_[step] || watches_left_ == 0) return false;
    seen_[step] = true;
    --watches_left_;
    return true;
}

Progress::Command& ProgressLog::add(uint32_t queue, StepId step, bool watched) {
    Progress::Queue& state = progress_.queues[index_of(queue)];
    const uint64_t count = state.enqueued.load(std::memory_order_relaxed);
    Progress::Command& command = state.commands[count % Progress::window];
    command.step.store(step, std::memory_order_relaxed);
    command.watched.store(watched, std::memory_order_relaxed);
    command.blocked_until.store(0, std::memory_order_relaxed);
    state.enqueued.store(count + 1, std::memory_order_release);
    return command;
}

void ProgressLog::finished(uint32_t queue, uint64_t count) {
    raise_to(progress_.queues[index_of(queue)].finished, count);
}

void ProgressLog::watch(uint32_t queue, uint64_t count, cl::Event& event) {
    auto notice = std::make_unique<Notice>(Notice{link_, index_of(queue), count});
    event.setCallback(CL_COMPLETE, Notice::deliver, notice.get());
    [[maybe_unused]] const Notice* const owned_by_the_callback = notice.release();
}

}  // namespace clpipe
