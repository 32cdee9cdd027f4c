#pragma once

#include <deque>
#include <functional>
#include <list>

#include "opencl/device_session.hpp"
#include "route/task_scheduler.hpp"

namespace clpipe {

/// Holds back the tasks that follow one of another device, and all that follow those, until it has ended. The
/// walk goes on meanwhile, so whatever is independent reaches its device at once.
///
/// A user event could hold them back inside the driver. But NVIDIA's takes the bytes of a small write when it
/// is enqueued, which would be before the other device has given them.
class Relay {
public:
    struct Entry {
        uint32_t device = 0;
        TaskPlacement place;
        std::string position;
        /// The host memory that it holds.
        uint64_t bytes = 0;
        std::function<void(DeviceSession&, const Turn&)> enqueue;
    };

    explicit Relay(std::deque<DeviceSession>& devices) : devices_(devices), enqueued_(devices.size()) {}

    void add(Entry entry);
    /// Enqueues what is ready, and waits only while too much is held back.
    void advance();
    /// Waits until everything has been enqueued.
    void empty();
    /// After a driver's error, when nothing more should reach a device.
    void drop() {
        held_.clear();
        held_bytes_ = 0;
    }
    /// The device and the step of its latest call, which is the one that failed if any did.
    const DeviceTicket& latest() const { return latest_; }

private:
    bool is_ready(const Entry& entry, bool waits);
    void enqueue_ready(bool waits_for_oldest);

    std::deque<DeviceSession>& devices_;
    /// In the order of their serials.
    std::list<Entry> held_;
    uint64_t held_bytes_ = 0;
    /// By device and queue: the latest serial.
    std::vector<std::array<uint64_t, max_queues>> enqueued_;
    DeviceTicket latest_;
};

}  // namespace clpipe
