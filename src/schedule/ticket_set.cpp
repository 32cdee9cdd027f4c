#include "schedule/ticket_set.hpp"

#include <algorithm>
#include <array>

namespace clpipe {

void TicketSet::thin(uint64_t keep_from) {
    std::array<uint64_t, max_queues> latest{};
    for (const Ticket& ticket : tickets_)
        latest[ticket.queue] = std::max(latest[ticket.queue], ticket.serial);
    std::erase_if(tickets_, [&](const Ticket& ticket) {
        return ticket.serial < keep_from && ticket.serial < latest[ticket.queue];
    });
    const auto earlier = [](const Ticket& a, const Ticket& b) { return a.serial < b.serial; };
    const auto same = [](const Ticket& a, const Ticket& b) { return a.serial == b.serial; };
    std::sort(tickets_.begin(), tickets_.end(), earlier);
    tickets_.erase(std::unique(tickets_.begin(), tickets_.end(), same), tickets_.end());
    thin_at_ = std::max(smallest_thinned, 2 * tickets_.size());
}

}  // namespace clpipe
