#include "opencl/queue/queues.hpp"

#include <utility>

namespace clpipe {
namespace {

cl_command_queue_properties queue_properties(const RunOptions& options) {
    return options.profile ? CL_QUEUE_PROFILING_ENABLE : 0;
}

/// Does its best after an error, when any call may fail.
bool settle_queue(cl_command_queue queue) {
    cl::Event marker;
    const bool marked = clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker()) == CL_SUCCESS &&
                        clFlush(queue) == CL_SUCCESS && clWaitForEvents(1, &marker()) == CL_SUCCESS;
    return clFinish(queue) == CL_SUCCESS && marked;
}

}  // namespace

Queues::Queues(Run& run, ProgressLog& log, std::vector<bool> signals)
    : run_(run),
      log_(log),
      signals_(std::move(signals)),
      is_serial_(run.is_serial()),
      kept_(run.device.queues[queue_properties(run.options)]) {
    signals_.resize(run.pipeline.steps.size());
}

Queues::~Queues() {
    feeder_->stop();
    for (const std::optional<Lane>& each : lanes_) {
        if (!each || (each->is_idle() && current_ != &*each)) continue;
        // The next run must not inherit a queue that has failed.
        if (!settle_queue(each->queue()())) kept_.clear();
    }
}

Lane& Queues::lane(uint32_t index) {
    std::optional<Lane>& wanted = lanes_[index];
    if (wanted) return *wanted;
    const auto kept =
        kept_.try_emplace(index, run_.device.context(), run_.device.device, queue_properties(run_.options))
            .first;
    return wanted.emplace(kept->second, index, log_);
}

void Queues::begin(const Placement& placement, bool is_launch) {
    // Handing over and settling again costs a loop that reads back after a few launches more than it gains.
    constexpr uint64_t shortest_fed_series = 64;
    ticket_ = placement.ticket;
    current_ = &lane(ticket_.queue);
    // A serial run waits for each command, so its progress is exact as it is.
    mark_.is_watched = !is_serial_ && log_.wants_watching(ticket_.step);
    const bool is_plain =
        is_launch && placement.waits.empty() && !mark_.is_watched && !signals_[ticket_.step];
    launches_in_series_ = is_plain ? launches_in_series_ + 1 : 0;
    if (launches_in_series_ == 0) feeder_->settle();
    if (mark_.is_watched) current_->watch_latest();
    gather_waits(placement, log_.add(ticket_.queue, ticket_.step, mark_.is_watched));
    is_timed_ = run_.timeline.is_on();
    wants_event_ =
        mark_.is_watched || is_timed_ || is_serial_ || signals_[ticket_.step] || current_->is_due_for_mark();
    can_feed_ =
        run_.device.traits.has_slow_enqueue && launches_in_series_ > shortest_fed_series && !wants_event_;
    has_enqueued_ = is_done_ = false;
}

void Queues::feed(PlainLaunch& launch) {
    launch.queue = &current_->queue();
    feeder_->add(launch);
    enqueued();
}

void Queues::gather_waits(const Placement& placement, Progress::Command& entry) {
    for (const Ticket& awaited : placement.waits) {
        Lane& other = lane(awaited.queue);
        if (other.has_finished(awaited)) continue;
        // In a loop, the step's next command then brings its own event and needs no marker.
        signals_[awaited.step] = true;
        const Lane::Mark& mark = other.mark_for(awaited);
        other.flush();
        waits_.push_back(mark.event);
        if (!mark.is_watched) continue;
        entry.blocker = static_cast<uint8_t>(awaited.queue);
        entry.blocked_until = mark.count;
    }
}

QueueSlot Queues::next_slot(bool with_event) {
    return {current_->queue(), waits_.empty() ? nullptr : &waits_, with_event ? &mark_.event : nullptr};
}

void Queues::enqueued() {
    waits_.clear();
    has_enqueued_ = true;
    is_done_ = false;
    if (is_timed_) run_.timeline.add_event(mark_.event);
}

void Queues::end() {
    // Later commands count on this one's waits, even when it had nothing to do.
    if (!has_enqueued_) {
        enqueue([](const QueueSlot& slot) { slot.queue.enqueueBarrierWithWaitList(slot.waits, slot.event); });
    }
    current_->add(ticket_);
    if (is_done_) {
        mark_ = {};
        current_->retire_all();
    } else if (wants_event_) {
        current_->mark(std::exchange(mark_, {}));
    }
    if (is_serial_) current_->drain();
    if (current_->is_full()) {
        feeder_->settle();
        flush_others();
        current_->flush();
        current_->make_room();
    }
    current_ = nullptr;
}

void Queues::hold(const HostArray& array) {
    mark_.held = array;
    wants_event_ = true;
}

cl::Event Queues::flushed_event() {
    current_->queue().flush();
    return mark_.event;
}

std::vector<cl::Event> Queues::events_before() const {
    std::vector<cl::Event> events = current_->latest_events();
    events.insert(events.end(), waits_.begin(), waits_.end());
    return events;
}

void Queues::wait() {
    wants_event_ = true;
    enqueue([](const QueueSlot& slot) { slot.queue.enqueueMarkerWithWaitList(slot.waits, slot.event); });
    flush_others();
    flushed_event().wait();
    is_done_ = true;
}

void Queues::flush_others() {
    for (std::optional<Lane>& each : lanes_) {
        if (each && &*each != current_) each->flush();
    }
}

void Queues::begin_aside() {
    drain();
    current_ = &lane(0);
    ticket_ = {};
    wants_event_ = is_timed_ = false;
    is_done_ = true;
}

void Queues::end_aside() {
    if (!is_done_) wait();
    mark_ = {};
    current_ = nullptr;
}

void Queues::drain() {
    feeder_->settle();
    flush_others();
    for (std::optional<Lane>& each : lanes_) {
        if (each) each->drain();
    }
}

std::optional<FailedCommand> Queues::first_failure() const {
    std::optional<FailedCommand> first;
    const cl_int unended =
        mark_.event() != nullptr && ticket_.serial != 0 ? event_status(mark_.event) : CL_COMPLETE;
    if (unended < 0) first = FailedCommand{ticket_, unended};
    for (const std::optional<Lane>& each : lanes_) {
        const std::optional<FailedCommand> failure = each ? each->first_failure() : std::nullopt;
        if (failure && (!first || failure->ticket.serial < first->ticket.serial)) first = failure;
    }
    return first;
}

}  // namespace clpipe
