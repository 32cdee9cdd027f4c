#include "opencl/memory/boxes.hpp"

#include <random>

#include "support/catch.hpp"

namespace clpipe {
namespace {

Region random_region(const Shape& parent, std::mt19937& random) {
    Region region{parent};
    for (const uint64_t extent : parent) {
        const uint64_t begin = random() % 2 == 0 ? 0 : random() % extent;
        const uint64_t end = random() % 2 == 0 ? extent : begin + 1 + random() % (extent - begin);
        region.ranges.push_back({begin, end});
        region.shape.push_back(end - begin);
    }
    return region;
}

std::vector<uint64_t> indices_of(const Region& region, uint64_t scale = 1) {
    std::vector<uint64_t> indices;
    for (const Range& run : region.runs()) {
        for (uint64_t i = run.begin * scale; i < run.end * scale; ++i) indices.push_back(i);
    }
    return indices;
}

/// The offsets that OpenCL's rectangle calls visit.
void visit_box(const BoxPlace& place, const Triple& size, std::vector<uint64_t>& offsets) {
    for (size_t z = place.origin[2]; z < place.origin[2] + size[2]; ++z) {
        for (size_t y = place.origin[1]; y < place.origin[1] + size[1]; ++y) {
            for (size_t x = place.origin[0]; x < place.origin[0] + size[0]; ++x) {
                offsets.push_back(z * place.slice_pitch + y * place.row_pitch + x);
            }
        }
    }
}

TEST_CASE("the boxes of a region of any rank hold its bytes in order") {
    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        Shape parent(1 + random() % 5);
        for (uint64_t& extent : parent) extent = 1 + random() % 4;
        const Region region = random_region(parent, random);
        const ByteBoxes boxes = byte_boxes(region, 3);
        std::vector<uint64_t> offsets;
        for (const BoxPlace& place : boxes.places) visit_box(place, boxes.size, offsets);
        REQUIRE(offsets == indices_of(region, 3));
    }
}

TEST_CASE("a region of an image lies where its pixel cover says") {
    const ImageInfo image{
        ImageKind::image3d, {find_channel_order("rg"), find_channel_type("float")}, {4, 3, 2}};
    std::mt19937 random(2);
    for (int round = 0; round < 300; ++round) {
        const Region region = random_region(round % 2 == 0 ? image.layout().shape : Shape{48}, random);
        const PixelCover cover = pixel_cover(image, region);
        std::vector<uint64_t> covered;
        visit_box({{cover.origin[0] * 2, cover.origin[1], cover.origin[2]}, 8, 24},
                  {cover.size[0] * 2, cover.size[1], cover.size[2]}, covered);
        std::vector<uint64_t> picked;
        for (const uint64_t i : indices_of(cover.part.value_or(Region::whole(cover.layout.shape)))) {
            picked.push_back(covered.at(i));
        }
        REQUIRE(picked == indices_of(region));
    }
}

}  // namespace
}  // namespace clpipe
