#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "formats/data_source.hpp"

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
bool store_column(std::span<const int64_t> numbers, Column<std::byte> to);
bool store_column(std::span<const double> numbers, Column<std::byte> to);

/// Copies `count` pieces of `size` bytes between places with their own strides.
void copy_strided(const std::byte* from, size_t from_stride, std::byte* to, size_t to_stride, size_t size,
                  size_t count);
/// Copies the pieces of `size` bytes at `indices` to consecutive places.
void copy_indexed(const std::byte* from, size_t from_stride, std::span<const int64_t> indices, std::byte* to,
                  size_t size);

/// The bytes of an element that belong to no field or lane.
class Padding {
public:
    explicit Padding(const TypeInfo& type);

    bool empty() const { return gaps_.empty(); }
    void clear(std::byte* elements, uint64_t count) const;

private:
    std::vector<Range> gaps_;
    uint64_t element_size_;
};

/// The same numbers with vectors and arrays as further axes: float3[5] gives float[5, 3].
/// Its type is a scalar, or else a struct.
ArrayLayout unpacked(ArrayLayout layout);

/// Fails again, naming the place, as in "..., at grid[1, 2].pos.x".
[[noreturn]] void fail_at(const Failure& failure, const DataTarget& target, uint64_t element,
                          const std::string& member = "");

/// How many elements make a piece of work that stays in the second cache.
uint64_t piece_length(uint64_t element_size);

/// Calls `work(piece)` for consecutive pieces of `elements`.
template <typename Work>
void for_each_piece(Range elements, uint64_t length, const Work& work) {
    for (uint64_t begin = elements.begin; begin < elements.end; begin += length) {
        work(Range{begin, std::min(begin + length, elements.end)});
    }
}

/// How many parts `for_each_task` cuts an array into. A small one is a single task, which starts no thread.
uint64_t task_count(const ArrayLayout& layout);
/// Calls `work(task, its elements)` on all cores.
void for_each_task(const ArrayLayout& layout, const std::function<void(uint64_t, Range)>& work);

}  // namespace clpipe
