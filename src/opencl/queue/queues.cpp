#include "opencl/queue/queues.hpp"

#include <algorithm>
#include <utility>

namespace clpipe {
namespace {

/// Does its best after an error, when any call may fail.
bool settle_queue(cl_command_queue queue) {
    cl::Event marker;
    const bool marked = clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker()) == CL_SUCCESS &&
                        clFlush(queue) == CL_SUCCESS && clWaitForEvents(1, &marker()) == CL_SUCCESS;
    return clFinish(queue) == CL_SUCCESS && marked;
}

}  // namespace

bool MarkedQueue::is_full() const {
    constexpr uint64_t most_held_bytes = 32 << 20;
    return count_ - finished_count_ >= Progress::window ||
           (held_bytes_ > most_held_bytes && marks_.size() > 1);
}

void MarkedQueue::add(const Ticket& ticket) {
    latest_ = ticket;
    ++count_;
    needs_flush_ = true;
}

MarkedQueue::Mark& MarkedQueue::mark(Mark mark) {
    const bool was_due = is_due_for_mark();
    mark.count = marked_count_ = count_;
    mark.ticket = latest_;
    if (mark.held) held_bytes_ += mark.held->layout.bytes();
    Mark& added = marks_.emplace_back(std::move(mark));
    if (added.is_watched) log_.watch(index_, count_, added.event);
    // Some drivers start nothing until they are flushed.
    if (was_due || added.is_watched) flush();
    return added;
}

MarkedQueue::Mark& MarkedQueue::add_marker() {
    Mark marker;
    queue_.enqueueMarkerWithWaitList(nullptr, &marker.event);
    needs_flush_ = true;
    return mark(std::move(marker));
}

const MarkedQueue::Mark& MarkedQueue::mark_for(const Ticket& ticket) {
    const auto found = std::ranges::partition_point(
        marks_, [&](const Mark& mark) { return mark.ticket.serial < ticket.serial; });
    return found != marks_.end() ? *found : add_marker();
}

void MarkedQueue::watch_latest() {
    if (is_idle()) return;
    Mark& latest = marked_count_ == count_ ? marks_.back() : add_marker();
    if (!std::exchange(latest.is_watched, true)) log_.watch(index_, count_, latest.event);
}

void MarkedQueue::flush() {
    if (std::exchange(needs_flush_, false)) queue_.flush();
}

void MarkedQueue::make_room() {
    while (is_full()) {
        // Waiting for half the window wakes the host seldom, and leaves the device plenty to do.
        const uint64_t goal = count_ - std::min<uint64_t>(count_, Progress::window / 2);
        const Mark& awaited =
            *std::ranges::partition_point(marks_, [&](const Mark& mark) { return mark.count < goal; });
        awaited.event.wait();
        retire(awaited.count, awaited.ticket.serial);
    }
}

void MarkedQueue::drain() {
    if (is_idle()) return;
    // On rusticl, clFinish returns early after a clFlush.
    const cl::Event last = mark_for(latest_).event;
    flush();
    last.wait();
    retire_all();
}

void MarkedQueue::retire_all() {
    needs_flush_ = false;
    marked_count_ = count_;
    retire(count_, latest_.serial);
}

void MarkedQueue::retire(uint64_t count, uint64_t serial) {
    for (; !marks_.empty() && marks_.front().count <= count; marks_.pop_front()) {
        const Mark& oldest = marks_.front();
        const cl_int status = oldest.event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
        if (status < 0) throw cl::Error(status, "a command");
        if (oldest.held) held_bytes_ -= oldest.held->layout.bytes();
    }
    finished_count_ = count;
    finished_serial_ = serial;
    log_.finished(index_, count);
}

Queues::Queues(Device::Handles& device, ProgressLog& log, Timeline* timeline, std::vector<bool> signals,
               bool is_serial)
    : device_(device),
      log_(log),
      timeline_(timeline),
      signals_(std::move(signals)),
      is_serial_(is_serial),
      properties_(timeline != nullptr ? CL_QUEUE_PROFILING_ENABLE : 0) {}

Queues::~Queues() {
    for (const std::optional<MarkedQueue>& each : queues_) {
        if (!each || (each->is_idle() && current_ != &*each)) continue;
        // The next run must not inherit a queue that has failed.
        if (!settle_queue(each->queue()())) device_.queues.erase(properties_);
    }
}

MarkedQueue& Queues::open(uint32_t index) {
    std::optional<MarkedQueue>& wanted = queues_[index];
    if (wanted) return *wanted;
    const auto kept =
        device_.queues[properties_].try_emplace(index, device_.context(), device_.device, properties_).first;
    return wanted.emplace(kept->second, index, log_);
}

void Queues::begin(const Placement* placement) {
    ticket_ = placement != nullptr ? placement->ticket : Ticket();
    if (placement == nullptr) drain_all_but(&open(ticket_.queue));
    current_ = &open(ticket_.queue);
    stage_ = Stage::nothing_enqueued;
    wants_event_ = false;
    if (placement == nullptr) return;
    // A serial run waits for each command, so its progress is exact as it is.
    mark_.is_watched = !is_serial_ && log_.wants_watching(ticket_.step);
    if (mark_.is_watched) current_->watch_latest();
    gather_waits(*placement, log_.add(ticket_.queue, ticket_.step, mark_.is_watched));
    wants_event_ =
        mark_.is_watched || is_timed() || is_serial_ || signals_[ticket_.step] || current_->is_due_for_mark();
}

void Queues::gather_waits(const Placement& placement, Progress::Command& entry) {
    for (const Ticket& awaited : placement.waits) {
        MarkedQueue& other = open(awaited.queue);
        if (other.has_finished(awaited)) continue;
        // In a loop, the step's next command then brings its own event and needs no marker.
        signals_[awaited.step] = true;
        const MarkedQueue::Mark& mark = other.mark_for(awaited);
        other.flush();
        waits_.push_back(mark.event);
        if (!mark.is_watched) continue;
        entry.blocker = static_cast<uint8_t>(log_.index_of(awaited.queue));
        entry.blocked_until = mark.count;
    }
}

QueueSlot Queues::next_slot(bool with_event) {
    return {current_->queue(), waits_.empty() ? nullptr : &waits_, with_event ? &mark_.event : nullptr};
}

void Queues::enqueued(Stage stage) {
    waits_.clear();
    stage_ = stage;
    if (is_timed()) timeline_->add_event(mark_.event);
}

void Queues::end() {
    // Later commands count on this one's waits, even when it had nothing to do.
    if (stage_ == Stage::nothing_enqueued) {
        enqueue([](const QueueSlot& slot) { slot.queue.enqueueBarrierWithWaitList(slot.waits, slot.event); });
    }
    if (ticket_.serial != 0) {
        current_->add(ticket_);
    } else if (stage_ == Stage::in_flight) {
        wait();
    }
    if (stage_ == Stage::ended) {
        mark_ = {};
        current_->retire_all();
    } else if (wants_event_) {
        current_->mark(std::exchange(mark_, {}));
    }
    if (is_serial_) current_->drain();
    if (current_->is_full()) {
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
    constexpr size_t most_marks = 16;
    const auto& marks = current_->marks();
    std::vector<cl::Event> events = waits_;
    for (size_t i = marks.size() - std::min(marks.size(), most_marks); i < marks.size(); ++i)
        events.push_back(marks[i].event);
    return events;
}

void Queues::wait() {
    wants_event_ = true;
    enqueue([](const QueueSlot& slot) { slot.queue.enqueueMarkerWithWaitList(slot.waits, slot.event); });
    flush_others();
    flushed_event().wait();
    stage_ = Stage::ended;
}

bool Queues::has_ended(const Ticket& ticket, bool waits) {
    MarkedQueue& queue = open(ticket.queue);
    if (queue.has_finished(ticket)) return true;
    const cl::Event event = queue.mark_for(ticket).event;
    flush_others();
    if (waits) event.wait();
    const cl_int status = event_status(event);
    if (status < 0) throw cl::Error(status, "a command");
    return waits || status == CL_COMPLETE;
}

void Queues::flush_others() {
    for (std::optional<MarkedQueue>& each : queues_) {
        if (each && &*each != current_) each->flush();
    }
}

/// What is enqueued on `in_order` follows its commands anyway.
void Queues::drain_all_but(const MarkedQueue* in_order) {
    flush_others();
    for (std::optional<MarkedQueue>& each : queues_) {
        if (each && &*each != in_order) each->drain();
    }
}

std::optional<FailedCommand> Queues::first_failure() const {
    std::optional<FailedCommand> first;
    const auto consider = [&](const cl::Event& event, const Ticket& ticket) {
        const cl_int status = event_status(event);
        if (status < 0 && (!first || ticket.serial < first->ticket.serial)) first = {ticket, status};
    };
    if (mark_.event() != nullptr && ticket_.serial != 0) consider(mark_.event, ticket_);
    for (const std::optional<MarkedQueue>& each : queues_) {
        if (!each) continue;
        for (const MarkedQueue::Mark& mark : each->marks()) consider(mark.event, mark.ticket);
    }
    return first;
}

}  // namespace clpipe
