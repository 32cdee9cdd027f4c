#pragma once

#include <variant>
#include <vector>

#include "kernel/launch.hpp"

// Single operations whose result the specification leaves to the device, given this launch's values.

namespace clpipe {

/// An index that does not fit the type that it is computed in. `index` is what it would be if it did.
struct IndexOverflow : ElementAccess {
    unsigned bits = 32;
    bool is_signed = true;
};

struct MisalignedAccess : ElementAccess {
    uint64_t byte = 0;
    uint64_t alignment = 1;
};

/// A factor of `mul24` or `mad24` that needs more than 24 bits.
struct WideFactor : Witness {
    Name call;
    Int factor = 0;
    bool is_signed = true;
};

/// A write outside an image, or a read there that no sampler brings back inside.
struct PixelOutside : Witness {
    Span span;
    size_t parameter = 0;
    bool writes = false;
    bool has_sampler = false;
    size_t axis = 0;
    int64_t coordinate = 0;
};

using UndefinedOperation = std::variant<IndexOverflow, MisalignedAccess, WideFactor, PixelOutside>;

/// At most one finding of each kind.
std::vector<UndefinedOperation> find_undefined_operations(const KernelInfo& kernel, LaunchFacts& launch);

}  // namespace clpipe
