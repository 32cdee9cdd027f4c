#pragma once

#include <deque>
#include <optional>

#include "opencl/queue/progress_log.hpp"
#include "types/array.hpp"

namespace clpipe {

/// A command whose event has a negative status.
struct FailedCommand {
    Ticket ticket;
    cl_int status = 0;
};

/// One in-order queue and the commands that it has in flight. Most have no event; since the queue
/// is in order, a later event stands in for them.
class Lane {
public:
    /// An event, which completes once `count` commands of the lane have.
    // NOLINTNEXTLINE(bugprone-exception-escape): the bindings' move assignments are noexcept, yet may throw.
    struct Mark {
        cl::Event event;
        /// Host memory that the command uses.
        std::optional<HostArray> held;
        bool is_watched = false;
        uint64_t count = 0;
        Ticket ticket;
    };

    Lane(cl::CommandQueue queue, uint32_t index, ProgressLog& log);

    const cl::CommandQueue& queue() const { return queue_; }
    bool has_finished(const Ticket& ticket) const { return ticket.serial <= finished_serial_; }
    /// The next command needs an event, so that `make_room` has something to wait for.
    bool is_due_for_mark() const { return count_ - marked_count_ >= Progress::window / 4; }
    bool is_idle() const { return count_ == finished_count_; }
    bool is_full() const;

    void add(const Ticket& ticket);
    /// Gives the latest command its event.
    Mark& mark(Mark mark);
    /// The first mark at or after `ticket`, which is a new marker if there is none.
    const Mark& mark_for(const Ticket& ticket);
    /// Makes the end of the latest command show in the progress.
    void watch_latest();
    std::vector<cl::Event> latest_events() const;
    void flush();

    /// Waits until the lane is no longer full.
    void make_room();
    void drain();
    /// For when a blocking call has shown that every command has ended.
    void retire_all();
    std::optional<FailedCommand> first_failure() const;

private:
    Mark& add_marker();
    void retire(uint64_t count, uint64_t serial);

    cl::CommandQueue queue_;
    uint32_t index_;
    ProgressLog& log_;
    std::deque<Mark> marks_;
    Ticket latest_;
    uint64_t count_ = 0;
    uint64_t marked_count_ = 0;
    uint64_t finished_count_ = 0;
    uint64_t finished_serial_ = 0;
    uint64_t held_bytes_ = 0;
    bool needs_flush_ = false;
};

}  // namespace clpipe
