#pragma once

#include <map>
#include <optional>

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

}  // namespace clpipe
