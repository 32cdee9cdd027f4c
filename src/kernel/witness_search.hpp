#pragma once

#include <vector>

#include "kernel/item_runner.hpp"

// Which work-items should an analysis run, out of billions? Indices are mostly linear in the ids, so they are
// most extreme at a corner of the range or of a group, or next to the edge of a guard such as `i <= n`. The
// corners run first. Then each axis is searched for edges. A run records its comparisons with their margins
// (`i - n`). If two work-items differ in the outcome of one, an edge lies between them, and interpolating the
// two margins tells where; every third step bisects instead, in case the margin is not linear. Each axis is
// searched along the line through the work-item that has got furthest so far, since one guard can hide
// another. Last come the corners of the box that the guards let through.

namespace clpipe::reflection {

/// Runs those work-items, as far as the runner's budget goes. Gives them, the one that got furthest first.
std::vector<Size3> run_likely_witnesses(ItemRunner& runner);

/// The work-items one step from `item` along each axis, and, given a local size, one group from it.
std::vector<Size3> neighbours_of(const Size3& item, const NDRange& range);

/// The work-items of the group that starts at `first`, at most `most` of them.
std::vector<Size3> members_of(const Size3& first, const NDRange& range, size_t most);

}  // namespace clpipe::reflection
