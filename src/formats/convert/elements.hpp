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
#include "types/columns.hpp"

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

/// Fails again, naming the place, as in "..., at grid[1, 2].pos.x".
[[noreturn]] void fail_at(const Failure& failure, const DataTarget& target, uint64_t element,
                          const std::string& member = "");

/// How many elements make a piece of work that stays in the second cache.
uint64_t piece_length(uint64_t element_size);

/// How many parts `for_each_task` cuts an array into. A small one is a single task, which starts no thread.
uint64_t task_count(const ArrayLayout& layout);
/// Calls `work(task, its elements)` on all cores.
void for_each_task(const ArrayLayout& layout, const std::function<void(uint64_t, Range)>& work);

}  // namespace clpipe
