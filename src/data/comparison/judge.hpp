#pragma once

#include <span>

#include "data/compare.hpp"

namespace clpipe {

// `got` and `wanted` hold as many scalars as the result has items, with nothing between them.

/// Sets `fails` to 1 where the numbers differ beyond `tolerance`, else to 0. True if any do.
bool judge(Scalar scalar, const std::byte* got, const std::byte* wanted, const Tolerance& tolerance,
           std::span<uint64_t> fails);

/// |got - wanted|, which is 0 for two NaNs or two equal infinities, and infinite for one.
void find_distances(Scalar scalar, const std::byte* got, const std::byte* wanted,
                    std::span<double> distances);

/// The mismatch, without its place.
Mismatch measure(Scalar scalar, const std::byte* got, const std::byte* wanted);

}  // namespace clpipe
