#include "types/array.hpp"

#include <fmt/format.h>

#include <sys/mman.h>
#include <cstdlib>
#include <cstring>

#include "base/arithmetic.hpp"
#include "types/nd_range.hpp"

namespace clpipe {
namespace {

/// The innermost axis that `region` does not cover, or 0: the axis along which its runs lie.
size_t run_axis(const Region& region) {
    size_t axis = region.ranges.empty() ? 0 : region.ranges.size() - 1;
    while (axis > 0 && region.ranges[axis].size() == region.parent[axis]) --axis;
    return axis;
}

}  // namespace

uint64_t element_count(const Shape& shape) {
    uint64_t count = 1;
    for (const uint64_t extent : shape) count = saturating_multiply(count, extent);
    return count;
}

std::string to_string(const Shape& shape) {
    return fmt::format("[{}]", fmt::join(shape, ", "));
}

Shape unflatten(uint64_t flat, const Shape& shape) {
    Shape index(shape.size());
    for (size_t axis = shape.size(); axis-- > 0;) {
        index[axis] = flat % shape[axis];
        flat /= shape[axis];
    }
    return index;
}

uint64_t ArrayLayout::bytes() const {
    return saturating_multiply(count(), type->size);
}

std::string to_string(const ArrayLayout& layout) {
    return layout.type->name + (layout.shape.empty() ? "" : to_string(layout.shape));
}

Region Region::whole(const Shape& shape) {
    Region region{shape, {}, shape};
    for (const uint64_t extent : shape) region.ranges.push_back({0, extent});
    return region;
}

bool Region::is_contiguous() const {
    return run_count() <= 1;
}

Range Region::hull() const {
    uint64_t first = 0;
    uint64_t last = 0;
    for (size_t axis = 0; axis < ranges.size(); ++axis) {
        first = first * parent[axis] + ranges[axis].begin;
        last = last * parent[axis] + ranges[axis].end - 1;
    }
    return {first, count() == 0 ? first : last + 1};
}

uint64_t Region::run_count() const {
    uint64_t runs = count() == 0 ? 0 : 1;
    for (size_t axis = run_axis(*this); axis-- > 0;) runs *= ranges[axis].size();
    return runs;
}

std::vector<Range> Region::runs() const {
    std::vector<Range> found(run_count());
    const size_t along = run_axis(*this);
    for (uint64_t run = 0; run < found.size(); ++run) {
        uint64_t start = 0;
        uint64_t stride = 1;
        uint64_t rest = run;
        for (size_t axis = ranges.size(); axis-- > 0;) {
            start += (ranges[axis].begin + (axis < along ? rest % ranges[axis].size() : 0)) * stride;
            if (axis < along) rest /= ranges[axis].size();
            stride *= parent[axis];
        }
        found[run] = {start, start + count() / found.size()};
    }
    return found;
}

std::string to_string(const Region& region) {
    if (region.is_whole() && !region.shape.empty()) return "";
    const bool has_single_indices = region.shape.size() < region.ranges.size();
    std::vector<std::string> axes;
    axes.reserve(region.ranges.size());
    for (const Range& range : region.ranges) {
        axes.push_back(has_single_indices && range.size() == 1
                           ? std::to_string(range.begin)
                           : fmt::format("{}:{}", range.begin, range.end));
    }
    return fmt::format("[{}]", fmt::join(axes, ", "));
}

HostArray HostArray::allocate(ArrayLayout layout) {
    const uint64_t size = layout.bytes();
    // calloc gets large blocks already zeroed from the system, so untouched pages cost nothing.
    void* bytes = size <= PTRDIFF_MAX ? std::calloc(std::max<uint64_t>(size, 1), 1) : nullptr;
    if (bytes == nullptr) throw std::bad_alloc();
    // Faulting in small pages takes longer than most loops over the elements.
    constexpr size_t huge_page = 2 << 20;
    void* aligned = bytes;
    size_t room = size;
    if (std::align(huge_page, huge_page, aligned, room) != nullptr) madvise(aligned, room, MADV_HUGEPAGE);
    return {std::move(layout), std::shared_ptr<std::byte>(static_cast<std::byte*>(bytes), std::free)};
}

HostArray extract(const HostArray& array, const Region& region) {
    HostArray part = HostArray::allocate({array.layout.type, region.shape});
    uint64_t filled = 0;
    for (const Range& run : region.runs()) {
        std::memcpy(part.element(filled), array.element(run.begin), run.size() * array.layout.type->size);
        filled += run.size();
    }
    return part;
}

HostArray extract(const HostArray& array, const Member& member) {
    HostArray part = HostArray::allocate({member.type, array.layout.shape});
    for (uint64_t i = 0, count = array.layout.count(); i < count; ++i) {
        std::memcpy(part.element(i), array.element(i) + member.offset, member.type->size);
    }
    return part;
}

uint64_t volume(const Size3& size) {
    return saturating_multiply(saturating_multiply(size[0], size[1]), size[2]);
}

std::string to_string(const Size3& size, unsigned dimensions) {
    return dimensions == 1 ? std::to_string(size[0])
                           : to_string(Shape(size.begin(), size.begin() + dimensions));
}

}  // namespace clpipe
