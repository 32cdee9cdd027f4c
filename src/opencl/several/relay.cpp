#include "opencl/several/relay.hpp"

#include <algorithm>
#include <bitset>

namespace clpipe {

void Relay::add(Entry entry) {
    held_bytes_ += entry.bytes;
    held_.push_back(std::move(entry));
}

void Relay::advance() {
    const size_t most_held = 32 * devices_.size();
    constexpr uint64_t most_held_bytes = uint64_t{256} << 20U;
    enqueue_ready(false);
    while (held_.size() > most_held || held_bytes_ > most_held_bytes) enqueue_ready(true);
}

void Relay::empty() {
    while (!held_.empty()) enqueue_ready(true);
}

bool Relay::is_ready(const Entry& entry, bool waits) {
    const auto is_enqueued = [&](uint32_t device, const Ticket& ticket) {
        return enqueued_[device][ticket.queue] >= ticket.serial;
    };
    return std::ranges::all_of(entry.place.placement.waits,
                               [&](const Ticket& each) { return is_enqueued(entry.device, each); }) &&
           std::ranges::all_of(entry.place.awaits, [&](const DeviceTicket& each) {
               latest_ = each;
               return is_enqueued(each.device, each.ticket) &&
                      devices_[each.device].has_ended(each.ticket, waits);
           });
}

// All that the oldest follows has been enqueued, so a wait for it always ends.
void Relay::enqueue_ready(bool waits_for_oldest) {
    std::bitset<most_devices * max_queues> is_blocked;
    for (auto entry = held_.begin(); entry != held_.end();) {
        const Ticket& ticket = entry->place.placement.ticket;
        const size_t queue = size_t{entry->device} * max_queues + ticket.queue;
        if (is_blocked[queue] || !is_ready(*entry, std::exchange(waits_for_oldest, false))) {
            is_blocked[queue] = true;
            ++entry;
            continue;
        }
        // It leaves the list first, so that nothing tries it again after a failure.
        const Entry ready = std::move(*entry);
        entry = held_.erase(entry);
        held_bytes_ -= ready.bytes;
        latest_ = {ready.device, ready.place.placement.ticket};
        enqueued_[ready.device][latest_.ticket.queue] = latest_.ticket.serial;
        ready.enqueue(devices_[ready.device], {&ready.place.placement, ready.position});
        devices_[ready.device].flush();
    }
}

}  // namespace clpipe
