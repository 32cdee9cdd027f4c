#pragma once

#include <optional>
#include <span>

#include "data/columns.hpp"
#include "data/compare.hpp"

namespace clpipe {

/// Whether any numbers differ beyond `tolerance`. Only then is `fails` written, with 1 for those that do.
/// `got` and `wanted` hold as many scalars as `fails` has flags, with nothing between them.
bool judge(Scalar scalar, const std::byte* got, const std::byte* wanted, const Tolerance& tolerance,
           std::span<uint8_t> fails);

/// |got - wanted|, which is 0 for two NaNs or two equal infinities, and infinite for one.
double distance_between(Scalar scalar, const std::byte* got, const std::byte* wanted);

/// The mismatch, without its place.
Mismatch measure(Scalar scalar, const std::byte* got, const std::byte* wanted);

}  // namespace clpipe
