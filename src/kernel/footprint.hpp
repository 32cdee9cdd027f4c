#pragma once

#include <vector>

#include "kernel/launch.hpp"

namespace clpipe {

/// The bytes of one argument that some work-items may touch: all that they do, and perhaps more. Where data
/// decides an index, that is the whole argument. The ranges are in no order, and may overlap.
struct Footprint {
    std::vector<Range> reads;
    std::vector<Range> writes;

    /// A place in the source, and the hull of what it adds to `writes`, or else to `reads`.
    struct Source {
        Span span;
        Range bytes;
        bool writes = false;
        /// The analysis could work out nothing of its address.
        bool is_unknown = false;
    };
    std::vector<Source> sources;
};

/// Work-items from `first` up to but not including `end` on each axis, counted from the range's offset.
struct ItemBox {
    Size3 first{0, 0, 0};
    Size3 end{1, 1, 1};
};

/// One for each parameter; empty unless it has memory of a known size. Of an access with gaps, such as a
/// column, the first `most_exact` stretches are exact, and one more range covers all the rest.
std::vector<Footprint> find_footprints(const KernelInfo& kernel, LaunchFacts& launch, const ItemBox& items,
                                       size_t most_exact = 256);

}  // namespace clpipe
