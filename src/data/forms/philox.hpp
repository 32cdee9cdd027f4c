#pragma once

#include <cstdint>
#include <span>

namespace clpipe {

/// An endless sequence of random numbers that can be entered anywhere. Users store results that
/// depend on every bit of it, so it may never change. docs/data.md defines it.
struct RandomStream {
    uint64_t seed = 0;
    uint32_t number = 0;
};

// Each fills `out`, of at most `block_length` numbers, with those from position `first` on.

/// In [0, 1), with 32 random bits, or with 52 if `wide`.
void draw_fractions(RandomStream stream, uint64_t first, bool wide, std::span<double> out);
/// From 0 to `greatest` inclusive, without bias.
void draw_integers(RandomStream stream, uint64_t first, uint64_t greatest, std::span<uint64_t> out);
/// With mean 0 and standard deviation 1.
void draw_normals(RandomStream stream, uint64_t first, std::span<double> out);

}  // namespace clpipe
