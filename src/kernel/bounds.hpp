#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "kernel/kernel_info.hpp"

// The bounds check looks for a witness: a real work-item that certainly makes an access out of bounds.
// It runs the kernel's IR for a few chosen work-items with the launch's sizes and arguments, so a finding
// needs no proof beyond that run. It can miss a fault, so silence proves nothing.
//
// Which work-items? Indices are mostly linear in the ids, so they are most extreme at a corner of the
// range or of a group, or next to the edge of a guard such as `i <= n`. The corners run first. Then each
// axis is searched for edges. A run records its comparisons with their margins (`i - n`). If two
// work-items differ in the outcome of one, an edge lies between them, and interpolating the two margins
// tells where; every third step bisects instead, in case the margin is not linear. Each axis is searched
// along the line through the work-item that has got furthest so far, since one guard can hide another.
// Last come the corners of the box that the guards let through.
//
// Within a work-item, a counted loop runs its first pass and jumps to its last, and code under an unknown
// condition is skipped. Fixed budgets of instructions bound the cost of a launch of any size.

namespace clpipe {

struct ArgumentFacts {
    /// The memory behind a pointer, when known. 0 is a null pointer.
    std::optional<uint64_t> bytes;
    /// A by-value argument; empty when unknown.
    std::span<const std::byte> value;
};

/// An access that certainly happens and lies outside its memory.
struct OutOfBounds {
    Span span;
    /// The pointer parameter; absent for a `local` or `constant` array of the source.
    std::optional<size_t> parameter;
    std::string array;
    bool writes = false;
    /// The witness, as a global id.
    Size3 work_item{0, 0, 0};
    /// Both count the array's own elements.
    Int index = 0;
    uint64_t length = 0;
    /// Such as "k = 17", for the loops around the access.
    std::vector<std::string> loop_values;
};

/// At most one finding for each place in the source. Its cost does not depend on `range`.
std::vector<OutOfBounds> find_out_of_bounds(const KernelInfo& kernel, const NDRange& range,
                                            std::span<const ArgumentFacts> arguments);

}  // namespace clpipe
