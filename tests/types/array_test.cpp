#include "types/array.hpp"

#include <random>

#include "support/catch.hpp"
#include "types/image.hpp"

using namespace clpipe;

namespace {

Region random_region(std::mt19937& random) {
    Region region;
    for (unsigned axes = 1 + random() % 4; axes > 0; --axes) {
        const uint64_t extent = 1 + random() % 4;
        const uint64_t begin = random() % extent;
        region.parent.push_back(extent);
        region.ranges.push_back({begin, begin + 1 + random() % (extent - begin)});
        region.shape.push_back(region.ranges.back().size());
    }
    return region;
}

std::vector<uint64_t> members_by_search(const Region& region) {
    std::vector<uint64_t> members;
    for (uint64_t flat = 0; flat < element_count(region.parent); ++flat) {
        const Shape index = unflatten(flat, region.parent);
        bool inside = true;
        for (size_t axis = 0; axis < index.size(); ++axis)
            inside = inside && region.ranges[axis].overlaps({index[axis], index[axis] + 1});
        if (inside) members.push_back(flat);
    }
    return members;
}

}  // namespace

TEST_CASE("the runs of a region are exactly its elements") {
    std::mt19937 random(1);
    for (int round = 0; round < 500; ++round) {
        const Region region = random_region(random);
        const std::vector<uint64_t> members = members_by_search(region);
        std::vector<uint64_t> covered;
        for (const Range& run : region.runs()) {
            for (uint64_t flat = run.begin; flat < run.end; ++flat) covered.push_back(flat);
        }
        REQUIRE(covered == members);
        REQUIRE(region.hull() == Range{members.front(), members.back() + 1});
        REQUIRE(region.is_contiguous() == (region.hull().size() == members.size()));
    }
}

TEST_CASE("an image's data is y first, and its pixel boxes are x first") {
    const ImageInfo image{
        ImageKind::image2d, {find_channel_order("RGBA"), find_channel_type("unorm_int8")}, {6, 4, 1}};
    CHECK(to_string(image.layout()) == "uchar[4, 6, 4]");
    const PixelBox box = pixel_box(image, {{4, 6, 4}, {{1, 3}, {2, 5}, {0, 4}}, {2, 3, 4}});
    CHECK(box.origin == Size3{2, 1, 0});
    CHECK(box.size == Size3{3, 2, 1});
    const PixelBox across_rows = pixel_box(image, {{96}, {{20, 30}}, {10}});
    CHECK(across_rows.origin == Size3{0, 0, 0});
    CHECK(across_rows.size == Size3{6, 2, 1});
}
