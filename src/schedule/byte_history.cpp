#include "schedule/byte_history.hpp"

#include <algorithm>
#include <array>

namespace clpipe {
namespace {

/// Past this, neighbours are merged. That can only add edges, and keeps memory flat in a loop that
/// touches a new slice on every pass.
constexpr size_t most_stretches = 16384;
constexpr int64_t credit_per_touch = 32;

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
        const bool exact = stretch.exact && !touch.approximate;
        for (const Ticket& writer : stretch.writers.tickets()) {
            hazards.push_back({{writer, touch.writes ? Reason::write_after_write : Reason::read_after_write,
                                touch.resource, shared},
                               exact});
        }
        if (!touch.writes) continue;
        for (const Ticket& reader : stretch.readers.tickets())
            hazards.push_back({{reader, Reason::write_after_read, touch.resource, shared}, exact});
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
        first->second.writers.clear();
        first->second.readers.clear();
        first->second.exact = true;
    }
    for (auto at = first; at != end; ++at) {
        Stretch& stretch = at->second;
        stretch.exact = stretch.exact && !touch.approximate;
        if (touch.writes)
            stretch.writers.add(ticket, saturated);
        else
            stretch.readers.add(ticket, keep_from);
    }
    if (stretches_.size() <= most_stretches) return;
    for (auto pair = stretches_.begin(); pair != stretches_.end() && std::next(pair) != stretches_.end();
         ++pair)
        merge(pair, std::next(pair, 2));
}

std::optional<StepId> ByteHistory::last_writer(uint64_t byte) const {
    const std::vector<Ticket>& writers = std::prev(stretches_.upper_bound(byte))->second.writers.tickets();
    const auto latest = std::max_element(
        writers.begin(), writers.end(), [](const Ticket& a, const Ticket& b) { return a.serial < b.serial; });
    return latest == writers.end() ? std::nullopt : std::optional(latest->step);
}

ByteHistory::Stretches::iterator ByteHistory::split_at(uint64_t byte) {
    if (byte == 0) return stretches_.begin();
    if (byte >= size_) return stretches_.end();
    const auto holder = std::prev(stretches_.upper_bound(byte));
    return holder->first == byte ? holder : stretches_.emplace_hint(std::next(holder), byte, holder->second);
}

void ByteHistory::merge(Stretches::iterator first, Stretches::iterator end) {
    Stretch merged{.exact = false};
    for (auto at = first; at != end; ++at) {
        for (const Ticket& writer : at->second.writers.tickets()) merged.writers.add(writer, saturated);
        for (const Ticket& reader : at->second.readers.tickets()) merged.readers.add(reader, saturated);
    }
    first->second = std::move(merged);
    stretches_.erase(std::next(first), end);
}

}  // namespace clpipe
