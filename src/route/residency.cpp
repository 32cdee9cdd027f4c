#include "route/residency.hpp"

#include <algorithm>

namespace clpipe {

std::vector<Holding> Residency::within(Range bytes) const {
    std::vector<Holding> found;
    auto next = stretches_.upper_bound(bytes.begin);
    for (auto at = std::prev(next); bytes.begin < bytes.end; at = next++) {
        const uint64_t end = next == stretches_.end() ? bytes.end : std::min(next->first, bytes.end);
        found.push_back({{bytes.begin, end}, at->second});
        if (end == bytes.end) break;
        bytes.begin = end;
    }
    return found;
}

void Residency::assign(Range bytes, const Holders& holders) {
    if (bytes.size() == 0) return;
    const Holders following = std::prev(stretches_.upper_bound(bytes.end))->second;
    const auto next =
        stretches_.erase(stretches_.lower_bound(bytes.begin), stretches_.upper_bound(bytes.end));
    if (next == stretches_.begin() || std::prev(next)->second != holders)
        stretches_.emplace_hint(next, bytes.begin, holders);
    if (following != holders) stretches_.emplace_hint(next, bytes.end, following);
}

}  // namespace clpipe
