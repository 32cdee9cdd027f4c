#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "types/array.hpp"

namespace clpipe {

/// How many numbers are worked on at once: a few columns of this length stay in the first cache.
constexpr size_t block_length = 1024;

/// One scalar of each of several elements, which lie `stride` bytes apart.
template <typename Byte>
struct Column {
    Scalar scalar;
    Byte* first;
    size_t stride;
};

// These are the fast halves of `load` and `store`. False means that some number does not fit;
// the caller then goes through the block with `store`, which says which and why.

/// `from` holds integers.
bool load_column(Column<const std::byte> from, std::span<int64_t> numbers);
void load_column(Column<const std::byte> from, std::span<double> numbers);
/// The same for the elements at `indices`.
bool load_column(Column<const std::byte> from, const int64_t* indices, std::span<int64_t> numbers);
void load_column(Column<const std::byte> from, const int64_t* indices, std::span<double> numbers);
bool store_column(std::span<const int64_t> numbers, Column<std::byte> to);
bool store_column(std::span<const double> numbers, Column<std::byte> to);

/// None is negative either.
bool are_below(std::span<const int64_t> indices, uint64_t extent);

/// Copies `count` pieces of `size` bytes between places with their own strides.
void copy_strided(const std::byte* from, size_t from_stride, std::byte* to, size_t to_stride, size_t size,
                  size_t count);

/// Calls `work(piece)` for consecutive pieces of `elements`.
template <typename Work>
void for_each_piece(Range elements, uint64_t length, const Work& work) {
    for (uint64_t begin = elements.begin; begin < elements.end; begin += length) {
        work(Range{begin, std::min(begin + length, elements.end)});
    }
}

}  // namespace clpipe
