#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "kernel/kernel_info.hpp"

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
