#pragma once

// Turns the scheduler's placements into in-order queues, wait lists and events.
//
// An event makes a launch about a third dearer, so most commands get none. A *mark* is an event together
// with the number of commands that its queue had been given by then. The queue is in order, so a mark
// that has completed proves that all of those have ended. A command gets a mark of its own when
//   - another queue is known to wait for its step,
//   - it uses host memory, which the mark keeps alive,
//   - it is its step's first, so that a crash or a timeout can name the step (it is *watched*),
//   - the run is timed or serial, or
//   - a quarter of `Progress::window` has gone by without one.
// Whoever needs a command that has no mark waits for the next mark on its queue, or for a marker that is
// enqueued then. When a queue has a full window in flight, the host waits for a mark about half way
// along and *retires* all up to it: it checks their events for errors and frees their host memory.

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "opencl/driver/handles.hpp"
#include "opencl/queue/progress_log.hpp"
#include "opencl/queue/timeline.hpp"
#include "types/array.hpp"

namespace clpipe {

/// What each enqueue call takes. `waits` and `event` may be null.
struct QueueSlot {
    const cl::CommandQueue& queue;
    const std::vector<cl::Event>* waits;
    cl::Event* event;
};

/// A command whose event has a negative status.
struct FailedCommand {
    Ticket ticket;
    cl_int status = 0;
};

/// One in-order queue, and the marks of the commands that it has in flight.
class MarkedQueue {
public:
    // NOLINTNEXTLINE(bugprone-exception-escape): the bindings' move assignments are noexcept, yet may throw.
    struct Mark {
        cl::Event event;
        /// Host memory that the command uses.
        std::optional<HostArray> held;
        bool is_watched = false;
        uint64_t count = 0;
        Ticket ticket;
    };

    MarkedQueue(cl::CommandQueue queue, uint32_t index, ProgressLog& log)
        : queue_(std::move(queue)), index_(index), log_(log) {}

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
    const std::deque<Mark>& marks() const { return marks_; }
    void flush();

    /// Waits until the queue is no longer full.
    void make_room();
    void drain();
    /// For when a blocking call has shown that every command has ended.
    void retire_all();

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

/// The queues of one run. The enqueues of one command go between `begin` and `end`.
class Queues {
public:
    /// `signals` says by step whether another queue is known to wait for it. `timeline` may be null.
    Queues(Device::Handles& device, ProgressLog& log, Timeline* timeline, std::vector<bool> signals,
           bool is_serial);
    Queues(const Queues&) = delete;
    Queues& operator=(const Queues&) = delete;
    /// Waits for the device, which may still be using host memory.
    ~Queues();

    /// With no placement, the work belongs to no step: it runs alone on the device, and `end` waits for it.
    void begin(const Placement* placement);
    void end();

    template <typename Call>
    void enqueue(const Call& call) {
        call(next_slot(wants_event_));
        enqueued(Stage::in_flight);
    }

    /// For a call with `CL_TRUE`.
    template <typename Call>
    void enqueue_blocking(const Call& call) {
        flush_others();
        call(next_slot(is_timed()));
        enqueued(Stage::ended);
    }

    /// Keeps `array` alive until the command has ended. Call it before the enqueue.
    void hold(const HostArray& array);
    /// The event of a command that holds an array. Any thread may wait for it.
    cl::Event flushed_event();
    /// The latest events that the command follows. A read may succeed although one of them failed.
    std::vector<cl::Event> events_before() const;
    /// Waits for the command's enqueues so far, and for all that they follow.
    void wait();
    /// After a blocking call: checks the earlier commands of the queue for errors, and counts them as ended.
    void retire_earlier() { current_->retire_all(); }
    const cl::CommandQueue& current_queue() const { return current_->queue(); }

    // These are for between commands.

    void flush() { flush_others(); }
    /// With `waits`, it returns only once that is so.
    bool has_ended(const Ticket& ticket, bool waits);
    /// Waits for every command that has been through `end`.
    void drain() { drain_all_but(nullptr); }
    std::optional<FailedCommand> first_failure() const;

private:
    enum class Stage { nothing_enqueued, in_flight, ended };

    MarkedQueue& open(uint32_t index);
    bool is_timed() const { return timeline_ != nullptr && ticket_.serial != 0; }
    void gather_waits(const Placement& placement, Progress::Command& entry);
    QueueSlot next_slot(bool with_event);
    void enqueued(Stage stage);
    void flush_others();
    void drain_all_but(const MarkedQueue* in_order);

    Device::Handles& device_;
    ProgressLog& log_;
    Timeline* timeline_;
    std::vector<bool> signals_;
    const bool is_serial_;
    const cl_command_queue_properties properties_;
    std::array<std::optional<MarkedQueue>, max_queues> queues_;

    // The command between `begin` and `end`. Its serial is 0 when it belongs to no step.
    MarkedQueue* current_ = nullptr;
    Ticket ticket_;
    std::vector<cl::Event> waits_;
    MarkedQueue::Mark mark_;
    bool wants_event_ = false;
    Stage stage_ = Stage::nothing_enqueued;
};

}  // namespace clpipe
