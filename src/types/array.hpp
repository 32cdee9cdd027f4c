#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "types/type.hpp"

namespace clpipe {

/// Row-major extents. No axes is a single element.
using Shape = std::vector<uint64_t>;

/// Saturates.
uint64_t element_count(const Shape& shape);
/// "[3, 4]"
std::string to_string(const Shape& shape);
/// The index on each axis of the element at `flat`.
Shape unflatten(uint64_t flat, const Shape& shape);

struct ArrayLayout {
    Type type;
    Shape shape;

    uint64_t count() const { return element_count(shape); }
    /// Saturates.
    uint64_t bytes() const;
};

/// "float[3, 4]"
std::string to_string(const ArrayLayout& layout);

/// From `begin` up to but not including `end`.
struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;

    uint64_t size() const { return end - begin; }
    bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
    bool operator==(const Range&) const = default;
};

/// A box of elements within an array.
struct Region {
    /// What `ranges` index: the array's shape, or just its count for a flat slice.
    Shape parent;
    std::vector<Range> ranges;
    /// The shape of the result: an axis picked by a single index is left out.
    Shape shape;

    static Region whole(const Shape& shape);
    bool operator==(const Region&) const = default;
    uint64_t count() const { return element_count(shape); }
    bool is_whole() const { return count() == element_count(parent); }
    bool is_contiguous() const;
    /// The flat indices from its first element to its last.
    Range hull() const;
    /// Its stretches of consecutive flat indices, in order.
    std::vector<Range> runs() const;
    uint64_t run_count() const;
};

/// "[1:3, 2:4]", or nothing for a whole array.
std::string to_string(const Region& region);

/// Elements in host memory. Copies share the bytes, which may be a mapping of a device buffer.
struct HostArray {
    ArrayLayout layout;
    std::shared_ptr<std::byte> storage;

    /// Zeroed.
    static HostArray allocate(ArrayLayout layout);
    std::byte* data() const { return storage.get(); }
    std::byte* element(uint64_t flat) const { return data() + flat * layout.type->size; }
    std::span<std::byte> bytes() const { return {data(), layout.bytes()}; }
};

/// Copies `region` of `array` into an array of its own.
HostArray extract(const HostArray& array, const Region& region);
/// Copies `member` of every element into an array of its own.
HostArray extract(const HostArray& array, const Member& member);

}  // namespace clpipe
