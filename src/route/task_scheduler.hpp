#pragma once

#include <map>
#include <vector>

#include "route/router.hpp"
#include "schedule/byte_history.hpp"
#include "schedule/queue_picker.hpp"

namespace clpipe {

/// A task of any device. Serials count across all of them, and queues on each.
struct DeviceTicket {
    uint32_t device = 0;
    Ticket ticket;
};

struct TaskPlacement {
    /// Its wait list has only tasks of its own device.
    Placement placement;
    /// Tasks of other devices. No event crosses contexts, so the host has to see these end.
    std::vector<DeviceTicket> awaits;
};

/// Puts the tasks of each device on that device's queues. A task follows those that use the same allocations,
/// each taken as a whole. It also follows what the `Scheduler` has found for its command that is not about
/// data, such as `after`.
class TaskScheduler {
public:
    TaskScheduler(const Pipeline& pipeline, uint32_t queues_each);

    /// `command` is the scheduler's placement. The result parallels `tasks`.
    std::vector<TaskPlacement> place(const Placement& command, const std::vector<DeviceTask>& tasks);

private:
    struct Users {
        Ticket writer;
        TicketSet readers;
    };
    /// By device and queue, the latest of some tasks.
    using Tails = std::map<std::pair<uint32_t, uint32_t>, Ticket>;

    TaskPlacement place(const DeviceTask& task, StepId step, const Tails& earlier);

    const Pipeline& pipeline_;
    std::vector<QueuePicker> pickers_;
    /// By device and memory.
    std::vector<std::map<ResourceId, Users>> users_;
    uint64_t serial_ = 0;
    /// The scheduler leaves out edges that its own queues imply. So to follow a command is to follow the
    /// tasks of all that were on its queue by then. Both are empty in a pipeline where only data gives edges.
    std::vector<Tails> by_queue_;
    std::vector<Tails> by_step_;
};

}  // namespace clpipe
