#include "opencl/queue/lane.hpp"

#include <algorithm>
#include <utility>

namespace clpipe {

Lane::Lane(cl::CommandQueue queue, uint32_t index, ProgressLog& log)
    : queue_(std::move(queue)), index_(index), log_(log) {}

bool Lane::is_full() const {
    constexpr uint64_t most_held_bytes = 32 << 20;
    return count_ - finished_count_ >= Progress::window ||
           (held_bytes_ > most_held_bytes && marks_.size() > 1);
}

void Lane::add(const Ticket& ticket) {
    latest_ = ticket;
    ++count_;
    needs_flush_ = true;
}

Lane::Mark& Lane::mark(Mark mark) {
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

Lane::Mark& Lane::add_marker() {
    Mark marker;
    queue_.enqueueMarkerWithWaitList(nullptr, &marker.event);
    needs_flush_ = true;
    return mark(std::move(marker));
}

const Lane::Mark& Lane::mark_for(const Ticket& ticket) {
    const auto found = std::ranges::partition_point(
        marks_, [&](const Mark& mark) { return mark.ticket.serial < ticket.serial; });
    return found != marks_.end() ? *found : add_marker();
}

void Lane::watch_latest() {
    if (is_idle()) return;
    Mark& latest = marked_count_ == count_ ? marks_.back() : add_marker();
    if (!std::exchange(latest.is_watched, true)) log_.watch(index_, count_, latest.event);
}

std::vector<cl::Event> Lane::latest_events() const {
    constexpr size_t most_events = 16;
    std::vector<cl::Event> events;
    for (size_t i = marks_.size() - std::min(marks_.size(), most_events); i < marks_.size(); ++i) {
        events.push_back(marks_[i].event);
    }
    return events;
}

void Lane::flush() {
    if (std::exchange(needs_flush_, false)) queue_.flush();
}

void Lane::make_room() {
    while (is_full()) {
        // Waiting for half the window wakes the host seldom, and leaves the device plenty to do.
        const uint64_t goal = count_ - std::min<uint64_t>(count_, Progress::window / 2);
        const Mark& awaited =
            *std::ranges::partition_point(marks_, [&](const Mark& mark) { return mark.count < goal; });
        awaited.event.wait();
        retire(awaited.count, awaited.ticket.serial);
    }
}

void Lane::drain() {
    if (is_idle()) return;
    // On rusticl, clFinish returns early after a clFlush.
    const cl::Event last = mark_for(latest_).event;
    flush();
    last.wait();
    retire_all();
}

void Lane::retire_all() {
    needs_flush_ = false;
    marked_count_ = count_;
    retire(count_, latest_.serial);
}

void Lane::retire(uint64_t count, uint64_t serial) {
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

std::optional<FailedCommand> Lane::first_failure() const {
    for (const Mark& mark : marks_) {
        const cl_int status = event_status(mark.event);
        if (status < 0) return FailedCommand{mark.ticket, status};
    }
    return std::nullopt;
}

}  // namespace clpipe
