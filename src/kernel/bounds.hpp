#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernel/launch.hpp"

namespace clpipe {

/// An access that certainly happens and lies outside its memory.
struct OutOfBounds : ElementAccess {
    /// In the array's own elements.
    uint64_t length = 0;
    bool is_local = false;
};

/// At most one finding for each place in the source: the one that lies furthest outside.
std::vector<OutOfBounds> find_out_of_bounds(const KernelInfo& kernel, const NDRange& range,
                                            std::span<const ArgumentFacts> arguments);

/// Is told where in the source a parameter is read, whether all loops around that are in their first pass,
/// and which bytes it reads.
using ReadFilter =
    std::function<bool(size_t parameter, const Span& place, bool in_first_pass, const Range& bytes)>;

/// A read that certainly happens and that `wanted` accepts; at most one for each parameter.
std::vector<ElementAccess> find_reads(const KernelInfo& kernel, LaunchFacts& launch,
                                      const ReadFilter& wanted);

}  // namespace clpipe
