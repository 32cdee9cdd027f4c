#include "schedule/byte_history.hpp"

#include <algorithm>
#include <array>

namespace clpipe {
namespace {

/// Past this, neighbours are merged. That can only add edges, and keeps memory flat in a loop that
/// touches a new slice on every pass.
constexpr size_t most_stretches = 16384;
constexpr int64_t credit_per_touch = 32;

Exactness exactness_of(const Touch& touch) {
    return touch.approximate ? Exactness::approximate : Exactness::exact;
}

}  // namespace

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

void ByteHistory::find_hazards(const Touch& touch, std::vector<Hazard>& hazards) {
    const auto first =
        touch.bytes.begin == 0 ? stretches_.begin() : std::prev(stretches_.upper_bound(touch.bytes.begin));
    credit_ += credit_per_touch;
    auto at = first;
    while (at != stretches_.end() && at->first < touch.bytes.end) {
        const auto& [begin, stretch] = *at++;
        credit_ -= 1 + std::ssize(stretch.writers.tickets()) + std::ssize(stretch.readers.tickets());
        const Range shared{std::max(begin, touch.bytes.begin),
                           std::min(at == stretches_.end() ? size_ : at->first, touch.bytes.end)};
        const auto add = [&](const TicketSet& earlier, Reason reason, Exactness exactness) {
            for (const Ticket& ticket : earlier.tickets())
                hazards.push_back(
                    {{ticket, reason, touch.resource, shared}, std::max(exactness, exactness_of(touch))});
        };
        add(stretch.writers, touch.writes ? Reason::write_after_write : Reason::read_after_write,
            stretch.of_writers);
        if (touch.writes) add(stretch.readers, Reason::write_after_read, stretch.of_readers);
    }
    if (credit_ >= 0) return;
    merge(first, at);
    credit_ = 0;
}

void ByteHistory::record(const Touch& touch, const Ticket& ticket, uint64_t keep_from) {
    const auto first = split_at(touch.bytes.begin);
    const auto end = split_at(touch.bytes.end);
    if (touch.writes) {
        if (stretches_.size() > 1) stretches_.erase(std::next(first), end);
        Stretch& stretch = first->second;
        stretch.writers.clear();
        stretch.writers.add(ticket, saturated);
        stretch.of_writers = exactness_of(touch);
        stretch.readers.clear();
        stretch.of_readers = Exactness::exact;
    } else {
        for (auto at = first; at != end; ++at) {
            at->second.readers.add(ticket, keep_from);
            at->second.of_readers = std::max(at->second.of_readers, exactness_of(touch));
        }
    }
    if (stretches_.size() <= most_stretches) return;
    for (auto pair = stretches_.begin(); pair != stretches_.end() && std::next(pair) != stretches_.end();
         ++pair)
        merge(pair, std::next(pair, 2));
}

ByteHistory::Stretches::iterator ByteHistory::split_at(uint64_t byte) {
    if (byte == 0) return stretches_.begin();
    if (byte >= size_) return stretches_.end();
    const auto holder = std::prev(stretches_.upper_bound(byte));
    return holder->first == byte ? holder : stretches_.emplace_hint(std::next(holder), byte, holder->second);
}

void ByteHistory::merge(Stretches::iterator first, Stretches::iterator end) {
    Stretch merged{.of_writers = Exactness::merged, .of_readers = Exactness::merged};
    for (auto at = first; at != end; ++at) {
        for (const Ticket& writer : at->second.writers.tickets()) merged.writers.add(writer, saturated);
        for (const Ticket& reader : at->second.readers.tickets()) merged.readers.add(reader, saturated);
    }
    first->second = std::move(merged);
    stretches_.erase(std::next(first), end);
}

}  // namespace clpipe
