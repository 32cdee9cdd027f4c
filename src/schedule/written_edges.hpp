#pragma once

#include <vector>

#include "schedule/ticket_set.hpp"

namespace clpipe {

/// The edges that `after` and `queue` ask for. A block's `after` holds for each step inside it, and
/// waiting for a block means waiting for all of them.
class WrittenEdges {
public:
    explicit WrittenEdges(const Pipeline& pipeline);

    /// False for most steps, which then need neither call.
    bool concerns(const Step& step) const { return steps_[step.id].concerned; }
    void find(const Step& step, std::vector<Edge>& edges) const;
    /// Makes `ticket` part of the event of `step` and of the blocks around it.
    void record(const Step& step, const Ticket& ticket, uint64_t pass_start);
    void record_on_queue(const Step& step, const Ticket& ticket);

private:
    struct Event {
        bool awaited = false;
        bool concerned = false;
        TicketSet tickets;
        uint64_t pass_start = 0;
    };

    const Pipeline& pipeline_;
    std::vector<Event> steps_;
    std::vector<Ticket> queue_tails_;
};

}  // namespace clpipe
