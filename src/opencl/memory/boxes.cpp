#include "opencl/memory/boxes.hpp"

namespace clpipe {
namespace {

struct BoxAxis {
    uint64_t begin = 0;
    uint64_t count = 1;
    uint64_t extent = 1;
};

/// Innermost first, starting with bytes. An axis that is covered in full merges with the next.
std::vector<BoxAxis> merged_axes(const Region& region, uint64_t element_bytes, Range field) {
    std::vector<BoxAxis> axes{{field.begin, field.size(), element_bytes}};
    for (size_t axis = region.ranges.size(); axis-- > 0;) {
        const BoxAxis outer{region.ranges[axis].begin, region.ranges[axis].size(), region.parent[axis]};
        const BoxAxis inner = axes.back();
        if (inner.count == inner.extent) {
            axes.back() = {outer.begin * inner.extent, outer.count * inner.extent,
                           outer.extent * inner.extent};
        } else {
            axes.push_back(outer);
        }
    }
    if (axes.size() < 3) axes.resize(3);
    return axes;
}

}  // namespace

ByteBoxes byte_boxes(const Region& region, uint64_t element_bytes, std::optional<Range> field) {
    const std::vector<BoxAxis> axes =
        merged_axes(region, element_bytes, field.value_or(Range{0, element_bytes}));
    uint64_t boxes = 1;
    for (size_t axis = 3; axis < axes.size(); ++axis) boxes *= axes[axis].count;
    ByteBoxes found{{axes[0].count, axes[1].count, axes[2].count}};
    for (uint64_t box = 0; box < boxes; ++box) {
        uint64_t slice = axes[2].begin;
        uint64_t stride = axes[2].extent;
        uint64_t rest = box;
        for (size_t axis = 3; axis < axes.size(); ++axis) {
            slice += (axes[axis].begin + rest % axes[axis].count) * stride;
            rest /= axes[axis].count;
            stride *= axes[axis].extent;
        }
        found.places.push_back(
            {{axes[0].begin, axes[1].begin, slice}, axes[0].extent, axes[0].extent * axes[1].extent});
    }
    return found;
}

PixelCover pixel_cover(const ImageInfo& image, const Region& region) {
    const PixelBox box = pixel_box(image, region);
    PixelCover cover{{box.origin[0], box.origin[1], box.origin[2]},
                     {box.size[0], box.size[1], box.size[2]},
                     ImageInfo{image.kind, image.format, box.size}.layout()};
    if (cover.layout.count() == region.count()) return cover;
    const auto shift = [](Range& range, uint64_t by) { range = {range.begin - by, range.end - by}; };
    Region& part = cover.part.emplace(region);
    if (region.parent == image.layout().shape) {
        const unsigned dimensions = dimensions_of(image.kind);
        for (unsigned d = 0; d < dimensions; ++d) shift(part.ranges[dimensions - 1 - d], box.origin[d]);
        part.parent = cover.layout.shape;
    } else {
        // The pixels around a flat slice are consecutive too.
        const uint64_t first =
            (box.origin[2] * image.size[1] + box.origin[1]) * image.size[0] + box.origin[0];
        shift(part.ranges[0], first * image.format.values_per_pixel());
        part.parent = {cover.layout.count()};
    }
    return cover;
}

}  // namespace clpipe
