#pragma once

#include <map>
#include <optional>
#include <vector>

#include "types/array.hpp"

namespace clpipe {

/// A set of numbers, kept as the fewest ranges.
class RangeSet {
public:
    void add(Range range);
    bool overlaps(const Range& range) const;
    /// The first stretch of `range` that the set does not hold.
    std::optional<Range> first_gap(const Range& range) const;

private:
    /// From each range's end to its beginning.
    std::map<uint64_t, uint64_t> begin_by_end_;
};

/// A rectangle of more rows than this counts as all from its first element to its last, which can only
/// hide a finding.
constexpr uint64_t most_runs_followed = 4096;

inline std::vector<Range> followed_runs(const Region& region) {
    return region.run_count() > most_runs_followed ? std::vector{region.hull()} : region.runs();
}

}  // namespace clpipe
