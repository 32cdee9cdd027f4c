#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "kernel/kernel_info.hpp"

// What the analyses of one launch share: what they are told, and how they name a work-item.
//
// | Header | Finds |
// |---|---|
// | bounds.hpp | Accesses out of bounds, and reads of given elements |
// | barriers.hpp | Barriers that only part of a group reaches, and copies that nothing waits for |
// | races.hpp | Two work-items that touch one element with nothing to order them |
// | undefined.hpp | Unset variables and divisions by zero that reach a result |
// | operations.hpp | Indices that overflow, misaligned addresses, `mul24`, image coordinates |
// | footprint.hpp | All the bytes that some work-groups may touch |
//
// All but the last report only what a real work-item certainly does. They run the IR for a few chosen
// work-items (item_runner.hpp, witness_search.hpp), so a finding needs no proof beyond that run, the cost
// does not grow with the range, and silence proves nothing.

namespace clpipe {

struct ArgumentFacts {
    /// The memory behind a pointer or an image, when known. 0 is a null pointer.
    std::optional<uint64_t> bytes;
    /// A by-value argument; empty when unknown.
    std::span<const std::byte> value;
    /// An earlier parameter that is bound to the same memory.
    std::optional<size_t> same_as;
    std::optional<ImageInfo> image;
    std::optional<SamplerInfo> sampler;

    bool is_alias() const { return same_as.has_value(); }
};

/// One launch. Without a local size, all that depends on the groups is unknown.
struct LaunchFacts {
    NDRange range;
    std::vector<ArgumentFacts> arguments;
    /// False to run far fewer work-items, for a launch much like one that has had a thorough check.
    bool is_thorough = true;
    /// The instructions that the analyses have run so far. Each adds its own.
    uint64_t work = 0;
    /// An analysis left out work-items that it should have run, to stay within its budget.
    bool cut_short = false;
};

/// A work-item at some point of its run.
struct Witness {
    /// Its global id.
    Size3 work_item{0, 0, 0};
    /// Such as "k = 17", for the loops around that point.
    std::vector<std::string> loop_values;
};

/// A work-item that touches an element.
struct ElementAccess : Witness {
    Span span;
    /// The pointer parameter; absent for a variable of the source.
    std::optional<size_t> parameter;
    std::string array;
    bool writes = false;
    /// It counts the array's own elements, or an image's pixels.
    Int index = 0;
    /// The array is a variable of one element.
    bool is_single = false;
};

}  // namespace clpipe
