#pragma once

#include <vector>

#include "schedule/scheduler.hpp"

namespace clpipe {

struct Hazard {
    Edge edge;
    /// The two commands certainly touch the same bytes.
    bool exact = true;
};

/// Commands that a later one may have to follow. Queues are in order, so the latest on each queue
/// stands for the earlier ones, and the set stays small however long a run is.
class TicketSet {
public:
    /// Tickets from serial `keep_from` on are all kept, for callers that need to name each.
    void add(const Ticket& ticket, uint64_t keep_from) {
        if (!tickets_.empty()) {
            Ticket& last = tickets_.back();
            const bool superseded =
                last.queue == ticket.queue && last.serial < keep_from && last.serial < ticket.serial;
            if (superseded || last.serial == ticket.serial) {
                last = ticket;
                return;
            }
        }
        tickets_.push_back(ticket);
        if (tickets_.size() >= thin_at_) thin(keep_from);
    }

    void thin(uint64_t keep_from);
    void clear() {
        tickets_.clear();
        thin_at_ = smallest_thinned;
    }
    const std::vector<Ticket>& tickets() const { return tickets_; }

private:
    static constexpr size_t smallest_thinned = 2 * max_queues;

    std::vector<Ticket> tickets_;
    size_t thin_at_ = smallest_thinned;
};

}  // namespace clpipe
