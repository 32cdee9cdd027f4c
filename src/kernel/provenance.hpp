#pragma once

#include <cstdint>

#include "kernel/item_runner.hpp"

namespace clpipe::reflection {

/// What an unknown value is made of: a digest of the elements that were loaded for it, and of the integers
/// that went into it. Operations and constants are left out, so `x + 1` and `1.0f + x` count as equal. That
/// tells `out[0] = in[i]`, where work-items store different things, from `out[0] = in[0]`, where they do not.
struct Provenance {
    uint64_t digest = 0;
    /// Of what this work-item stored in the local arrays that the value comes from. It stands in for what its
    /// whole group stored, and so can be compared only between work-items of the same local id.
    uint64_t of_group = 0;
    /// False when it may be anything.
    bool traced = true;
    /// It is what was loaded, unchanged.
    bool is_copy = false;

    static Provenance untraced() { return {0, 0, false}; }
    /// Zero is made of nothing, so that it equals `0.0f`.
    static Provenance of_number(int64_t number) { return {number == 0 ? 0 : mixed(1, number)}; }
    static Provenance of_element(uint32_t memory, uint64_t byte) {
        return {mixed(uint64_t{memory} + 2, byte), 0, true, true};
    }

    Provenance operator+(const Provenance& other) const {
        return {digest + other.digest, of_group + other.of_group, traced && other.traced};
    }
};

}  // namespace clpipe::reflection
