#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/command.hpp"

namespace clpipe {

/// Names one placed command. Serials count from 1 in the order of placing.
struct Ticket {
    uint64_t serial = 0;
    uint32_t queue = 0;
    StepId step;
};

enum class Reason { read_after_write, write_after_read, write_after_write, after, named_queue };

struct Edge {
    Ticket from;
    Reason reason = Reason::after;
    /// Of the three hazards.
    ResourceId resource;
    Range bytes;
};

/// "reads 'x' after it is written"
std::string describe(const Edge& edge, const Pipeline& pipeline);

struct Placement {
    /// Its serial is 0 for a command that touches no device memory and needs no enqueue.
    Ticket ticket;
    /// The wait list: at most one for each other queue, and none that is already implied.
    std::vector<Ticket> waits;
    /// Everything that it has to follow. Complete only with `SchedulerOptions::explain`.
    std::vector<Edge> edges;
    /// Under `order: explicit`, hazards with no path between the two steps. They are not waited for.
    std::vector<Edge> races;
};

constexpr uint32_t max_queues = 8;

struct SchedulerOptions {
    /// At most `max_queues`.
    uint32_t queues = max_queues;
    /// Keeps every edge, at the price of memory that grows with the commands.
    bool explain = false;
};

/// Spreads commands over in-order queues as they come. It knows nothing of drivers or of time, so
/// a dry run and a real run that issue the same commands get the same placements.
class Scheduler {
public:
    Scheduler(const Pipeline& pipeline, SchedulerOptions options);
    ~Scheduler();

    /// Takes every command of a walk, `NoWork` and `ReadBack` included. Valid until the next call.
    const Placement& place(const Command& command);
    /// The step that last wrote the byte, if any did.
    std::optional<StepId> last_writer(ResourceId resource, uint64_t byte) const;

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace clpipe
