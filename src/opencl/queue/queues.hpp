#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "opencl/queue/feeder.hpp"
#include "opencl/queue/lane.hpp"
#include "opencl/run.hpp"

namespace clpipe {

/// What each enqueue call takes. `waits` and `event` may be null.
struct QueueSlot {
    const cl::CommandQueue& queue;
    const std::vector<cl::Event>* waits;
    cl::Event* event;
};

/// Turns placements into queues, wait lists and events. The enqueues of one command go between
/// `begin` and `end`.
class Queues {
public:
    /// `signals` says by step whether another queue is known to wait for it.
    Queues(Run& run, ProgressLog& log, std::vector<bool> signals);
    Queues(const Queues&) = delete;
    Queues& operator=(const Queues&) = delete;
    /// Waits for the device, which may still be using host memory.
    ~Queues();

    void begin(const Placement& placement, bool is_launch);
    void end();

    /// Runs enqueues that belong to no step, alone on the device.
    template <typename Work>
    void aside(const Work& work) {
        begin_aside();
        work();
        end_aside();
    }

    template <typename Call>
    void enqueue(const Call& call) {
        call(next_slot(wants_event_));
        enqueued();
    }

    /// The command is one of a long series of launches, and needs no event and no wait list.
    bool can_feed() const { return can_feed_; }
    /// Leaves the enqueue to the feeder, which a launch that does not must settle first.
    void feed(PlainLaunch& launch);
    /// For a launch that could not be fed, so that a loop does not hand over and settle on every pass.
    void end_series() { launches_in_series_ = 0; }
    Feeder& feeder() { return *feeder_; }

    /// For a call with `CL_TRUE`.
    template <typename Call>
    void enqueue_blocking(const Call& call) {
        flush_others();
        call(next_slot(is_timed_));
        enqueued();
        is_done_ = true;
    }

    /// Keeps `array` alive until the command has ended. Call it before the enqueue.
    void hold(const HostArray& array);
    /// The event of a command that holds an array. Any thread may wait for it.
    cl::Event flushed_event();
    /// The latest events that the command follows. A read may succeed although one of them failed.
    std::vector<cl::Event> events_before() const;
    /// Waits for the command's enqueues so far, and for all that they follow.
    void wait();
    const cl::CommandQueue& current_queue() const { return current_->queue(); }

    /// Waits for every command that has been through `end`.
    void drain();
    std::optional<FailedCommand> first_failure() const;

private:
    Lane& lane(uint32_t index);
    void gather_waits(const Placement& placement, Progress::Command& entry);
    QueueSlot next_slot(bool with_event);
    void enqueued();
    void flush_others();
    void begin_aside();
    void end_aside();

    Run& run_;
    ProgressLog& log_;
    std::vector<bool> signals_;
    const bool is_serial_;
    /// The device's queues of the kind that this run uses.
    std::map<uint32_t, cl::CommandQueue>& kept_;
    std::array<std::optional<Lane>, max_queues> lanes_;
    /// Apart, because it is aligned to cache lines.
    const std::unique_ptr<Feeder> feeder_ = std::make_unique<Feeder>();
    uint64_t launches_in_series_ = 0;

    // The command between `begin` and `end`.
    Lane* current_ = nullptr;
    Ticket ticket_;
    std::vector<cl::Event> waits_;
    Lane::Mark mark_;
    bool can_feed_ = false;
    bool wants_event_ = false;
    bool is_timed_ = false;
    bool has_enqueued_ = false;
    bool is_done_ = false;
};

}  // namespace clpipe
