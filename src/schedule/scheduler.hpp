// Decides which commands may overlap. For each command in turn, the scheduler finds the earlier ones that
// it has to follow: those that the user named (`WrittenEdges`), those that touch the same bytes
// (`ByteHistory`), and those that share a buffer, a program's variables or the standard output with it.
// `QueuePicker` turns these edges into a queue and a short wait list. Under `order: explicit`, a hazard
// with no path of written edges (`EventPaths`) is also reported as a race.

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

enum class Reason {
    read_after_write,
    write_after_read,
    write_after_write,
    after,
    named_queue,
    /// Separate parts of one buffer, which OpenCL does not allow to be used together in these two ways.
    same_buffer,
    /// The global variables of one program.
    program_variables,
    /// Both print.
    output,
};

struct Edge {
    Ticket from;
    Reason reason = Reason::after;
    ResourceId resource;
    Range bytes;

    bool has_resource() const { return reason <= Reason::write_after_write || reason == Reason::same_buffer; }
};

/// "reads 'x' after it is written"
std::string describe(const Edge& edge, const Pipeline& pipeline);

struct Placement {
    /// Its serial is 0 for a command that needs no enqueue. A `print` of text needs one once a kernel
    /// may have printed: the host has to wait for it on its queue before it writes the text.
    Ticket ticket;
    /// The wait list: at most one for each other queue, and none that is already implied.
    std::vector<Ticket> waits;
    /// Everything that it has to follow. Complete only with `SchedulerOptions::explain`.
    std::vector<Edge> edges;
    /// Under `order: explicit`, hazards with no path between the two steps. They are in `edges` too.
    std::vector<Edge> races;
    /// A resource on which `races` may lack one, because its history or the command's bytes are not exact.
    std::optional<ResourceId> may_race;
};

constexpr uint32_t max_queues = 8;
/// The host moves less than this without mapping the buffer.
constexpr uint64_t least_mapped_bytes = 1 << 20;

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

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace clpipe
