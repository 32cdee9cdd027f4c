#pragma once

#include <cstdint>
#include <span>

#include "expr/expr.hpp"

// Operators over blocks of numbers. The inputs are as long as `out`, and none overlaps it.
// False means that `evaluate` would fail or give something else for at least one of the numbers.

namespace clpipe {

/// Arithmetic other than `/`, and the bitwise operators.
bool apply_to_integers(Operator op, const int64_t* left, const int64_t* right, std::span<int64_t> out);
void apply_to_reals(Operator op, const double* left, const double* right, std::span<double> out);

void compare_integers(Operator op, const int64_t* left, const int64_t* right, std::span<int64_t> out);
void compare_reals(Operator op, const double* left, const double* right, std::span<int64_t> out);

void choose_integers(const int64_t* test, const int64_t* yes, const int64_t* no, std::span<int64_t> out);
void choose_reals(const int64_t* test, const double* yes, const double* no, std::span<double> out);

/// Whether integer arithmetic could have given the same numbers: small enough, and no negative zero.
bool are_exact(std::span<const double> numbers);
bool are_below(std::span<const int64_t> indices, uint64_t extent);
bool are_consecutive(std::span<const int64_t> indices);

/// The index on one axis of the elements from `first` on. `stride` elements lie under each index.
void count_indices(uint64_t first, uint64_t stride, uint64_t extent, std::span<int64_t> out);

}  // namespace clpipe
