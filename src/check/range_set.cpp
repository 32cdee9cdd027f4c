#include "check/range_set.hpp"

#include <algorithm>

namespace clpipe {

void RangeSet::add(Range range) {
    if (!first_gap(range)) return;
    auto touching = begin_by_end_.lower_bound(range.begin);
    while (touching != begin_by_end_.end() && touching->second <= range.end) {
        range = {std::min(range.begin, touching->second), std::max(range.end, touching->first)};
        touching = begin_by_end_.erase(touching);
    }
    begin_by_end_.emplace(range.end, range.begin);
}

bool RangeSet::overlaps(const Range& range) const {
    const auto next = begin_by_end_.upper_bound(range.begin);
    return next != begin_by_end_.end() && next->second < range.end;
}

std::optional<Range> RangeSet::first_gap(const Range& range) const {
    Range gap = range;
    auto next = begin_by_end_.upper_bound(range.begin);
    if (next != begin_by_end_.end() && next->second <= range.begin) gap.begin = (next++)->first;
    if (next != begin_by_end_.end()) gap.end = std::min(gap.end, next->second);
    return gap.begin < gap.end ? std::optional(gap) : std::nullopt;
}

}  // namespace clpipe
