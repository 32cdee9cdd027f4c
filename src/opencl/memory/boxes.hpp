#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "types/image.hpp"

namespace clpipe {

/// x first, as OpenCL's rectangle and image calls take it.
using Triple = std::array<size_t, 3>;

/// Where a box of bytes lies in a buffer.
struct BoxPlace {
    Triple origin{0, 0, 0};
    size_t row_pitch = 0;
    size_t slice_pitch = 0;
};

/// A region of a buffer as boxes of one size, in order. Only a region of many axes needs several.
struct ByteBoxes {
    Triple size{1, 1, 1};
    std::vector<BoxPlace> places;

    /// Where box `index` lies when the boxes are stored with no gaps.
    BoxPlace packed(size_t index) const { return {{0, 0, index * size[2]}, size[0], size[0] * size[1]}; }
};

/// `region` is not empty. With a `field`, the boxes hold only those bytes of each element.
ByteBoxes byte_boxes(const Region& region, uint64_t element_bytes, std::optional<Range> field = {});

/// The whole pixels around a region of an image.
struct PixelCover {
    Triple origin{0, 0, 0};
    Triple size{1, 1, 1};
    /// Of those pixels as data.
    ArrayLayout layout;
    /// Where the region lies in `layout`; absent when it is all of it.
    std::optional<Region> part;
};

/// `region` is not empty.
PixelCover pixel_cover(const ImageInfo& image, const Region& region);

}  // namespace clpipe
