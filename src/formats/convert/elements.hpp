#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "formats/data_source.hpp"

namespace clpipe {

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

/// "grid[1, 2].pos.x"
std::string element_name(const DataTarget& target, uint64_t element, const std::string& member = "");
/// Fails again, saying which element it was about.
[[noreturn]] void fail_at(const std::string& element, const Failure& failure);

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
