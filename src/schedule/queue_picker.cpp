#include "schedule/queue_picker.hpp"

#include <algorithm>

namespace clpipe {

QueuePicker::QueuePicker(uint32_t queues, size_t named)
    : queues_(std::clamp(queues, 1U, max_queues)),
      first_free_(named < queues_ ? static_cast<uint32_t>(named) : 0) {}

uint32_t QueuePicker::pick(const std::vector<Edge>& edges) const {
    // Going on where a predecessor ended costs no event, and delays nothing else.
    const Ticket* continued = nullptr;
    for (const Edge& edge : edges) {
        const bool is_tail = tail(edge.from.queue) == edge.from.serial;
        if (is_tail && (continued == nullptr || edge.from.serial > continued->serial)) continued = &edge.from;
    }
    if (continued != nullptr) return continued->queue;
    uint32_t idlest = first_free_;
    for (uint32_t queue = first_free_; queue < queues_; ++queue) {
        if (tail(queue) < tail(idlest)) idlest = queue;
    }
    return idlest;
}

void QueuePicker::place(std::optional<uint32_t> wanted, Placement& placement) {
    const uint32_t queue = wanted ? *wanted % queues_ : pick(placement.edges);
    placement.ticket.queue = queue;
    Clock& known = follows_[queue];
    while (true) {
        // The latest comes first, because waiting for it may imply the others.
        const Ticket* needed = nullptr;
        for (const Edge& edge : placement.edges) {
            const bool open = edge.from.serial > known[edge.from.queue];
            if (open && (needed == nullptr || edge.from.serial > needed->serial)) needed = &edge.from;
        }
        if (needed == nullptr) break;
        placement.waits.push_back(*needed);
        known[needed->queue] = needed->serial;
        if (tail(needed->queue) != needed->serial) continue;
        for (uint32_t other = 0; other < queues_; ++other)
            known[other] = std::max(known[other], follows_[needed->queue][other]);
    }
    known[queue] = placement.ticket.serial;
}

}  // namespace clpipe
