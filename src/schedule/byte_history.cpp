#include "schedule/byte_history.hpp"

#include <algorithm>

namespace clpipe {
namespace {

/// Past this, neighbours are merged. That can only add edges, and keeps memory flat in a loop that
/// touches a new slice on every pass.
constexpr size_t most_stretches = 16384;

}  // namespace

void ByteHistory::find_hazards(const Touch& touch, std::vector<Hazard>& hazards) const {
    auto at =
        touch.bytes.begin == 0 ? stretches_.begin() : std::prev(stretches_.upper_bound(touch.bytes.begin));
    while (at != stretches_.end() && at->first < touch.bytes.end) {
        const auto& [begin, stretch] = *at++;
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
}

void ByteHistory::record(const Touch& touch, const Ticket& ticket, bool races, uint64_t keep_from) {
    const auto first = split_at(touch.bytes.begin);
    const auto end = split_at(touch.bytes.end);
    if (touch.writes && !races) {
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
        // One race is enough to report, and keeping them all would make the next write quadratic.
        if (touch.writes && races) stretch.readers.thin(saturated);
    }
    if (stretches_.size() > most_stretches) coarsen();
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

void ByteHistory::coarsen() {
    for (auto kept = stretches_.begin(); kept != stretches_.end() && std::next(kept) != stretches_.end();) {
        const auto merged = std::next(kept);
        for (const Ticket& writer : merged->second.writers.tickets())
            kept->second.writers.add(writer, saturated);
        for (const Ticket& reader : merged->second.readers.tickets())
            kept->second.readers.add(reader, saturated);
        kept->second.exact = false;
        kept = stretches_.erase(merged);
    }
}

}  // namespace clpipe
