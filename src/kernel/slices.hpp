#pragma once

#include <array>
#include <mutex>

#include "kernel/ir.hpp"

namespace clpipe::reflection {

/// What an analysis looks at. Its slice of the IR has that, and the code that decides it.
enum class Slice {
    /// The accesses whose address and conditions need no data.
    bounds,
    /// Barriers, and the other calls that involve the group.
    meetings,
    /// Those too, with the accesses to shared memory and the values that they store.
    sharing,
    /// All accesses, stored values and conditions.
    values,
    /// Addresses, image coordinates and the factors of `mul24`, where they need no data.
    operations,
    /// Every access to a buffer or an image, also where data decides it.
    reach,
};

/// A kernel's full IR, and its slices. Each is made when first asked for, by any thread.
class Slices {
public:
    explicit Slices(KernelIr full) : full_(std::move(full)) {}

    /// Each `Control` of the result is filled in, and it has only the inputs that it needs.
    const KernelIr& get(Slice slice) const;

    /// Whether that slice depends on this parameter.
    bool needs(Slice slice, size_t parameter) const;

private:
    struct Made {
        std::once_flag once;
        KernelIr ir;
    };

    KernelIr full_;
    mutable std::array<Made, static_cast<size_t>(Slice::reach) + 1> made_;
};

}  // namespace clpipe::reflection
