#pragma once

#include <cstdint>
#include <limits>

namespace clpipe {

/// Holds the whole `long` and `ulong` ranges at once.
__extension__ using Int = __int128;

constexpr Int min_int = std::numeric_limits<int64_t>::min();
constexpr Int max_int = std::numeric_limits<uint64_t>::max();

/// Sizes stick at this value instead of wrapping, so an overflow exceeds every limit.
constexpr uint64_t saturated = std::numeric_limits<uint64_t>::max();

constexpr uint64_t saturating_add(uint64_t a, uint64_t b) {
    uint64_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? saturated : sum;
}

constexpr uint64_t saturating_multiply(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? saturated : product;
}

constexpr uint64_t divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0 ? 1 : 0);
}

constexpr uint64_t round_up(uint64_t a, uint64_t multiple) {
    return saturating_multiply(divide_up(a, multiple), multiple);
}

}  // namespace clpipe
