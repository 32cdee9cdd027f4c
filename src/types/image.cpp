#include "types/image.hpp"

#include <CL/cl.h>

#include <algorithm>
#include <array>

#include "base/words.hpp"

namespace clpipe {
namespace {

// The padding channel of an "x" order takes room, except in the packed types.
constexpr std::array<ChannelOrder, 19> order_table{{
    {"r", CL_R, 1},
    {"a", CL_A, 1},
    {"rg", CL_RG, 2},
    {"ra", CL_RA, 2},
    {"rgb", CL_RGB, 3},
    {"rgba", CL_RGBA, 4},
    {"bgra", CL_BGRA, 4},
    {"argb", CL_ARGB, 4},
    {"abgr", CL_ABGR, 4},
    {"intensity", CL_INTENSITY, 1},
    {"luminance", CL_LUMINANCE, 1},
    {"depth", CL_DEPTH, 1},
    {"rx", CL_Rx, 2},
    {"rgx", CL_RGx, 3},
    {"rgbx", CL_RGBx, 4},
    {"srgb", CL_sRGB, 3},
    {"srgbx", CL_sRGBx, 4},
    {"srgba", CL_sRGBA, 4},
    {"sbgra", CL_sBGRA, 4},
}};

constexpr std::array<ChannelType, 16> channel_type_table{{
    {"snorm_int8", CL_SNORM_INT8, Scalar::i8, ChannelClass::floating, false},
    {"snorm_int16", CL_SNORM_INT16, Scalar::i16, ChannelClass::floating, false},
    {"unorm_int8", CL_UNORM_INT8, Scalar::u8, ChannelClass::floating, false},
    {"unorm_int16", CL_UNORM_INT16, Scalar::u16, ChannelClass::floating, false},
    {"unorm_short_565", CL_UNORM_SHORT_565, Scalar::u16, ChannelClass::floating, true},
    {"unorm_short_555", CL_UNORM_SHORT_555, Scalar::u16, ChannelClass::floating, true},
    {"unorm_int_101010", CL_UNORM_INT_101010, Scalar::u32, ChannelClass::floating, true},
    {"unorm_int_101010_2", CL_UNORM_INT_101010_2, Scalar::u32, ChannelClass::floating, true},
    {"signed_int8", CL_SIGNED_INT8, Scalar::i8, ChannelClass::signed_integer, false},
    {"signed_int16", CL_SIGNED_INT16, Scalar::i16, ChannelClass::signed_integer, false},
    {"signed_int32", CL_SIGNED_INT32, Scalar::i32, ChannelClass::signed_integer, false},
    {"unsigned_int8", CL_UNSIGNED_INT8, Scalar::u8, ChannelClass::unsigned_integer, false},
    {"unsigned_int16", CL_UNSIGNED_INT16, Scalar::u16, ChannelClass::unsigned_integer, false},
    {"unsigned_int32", CL_UNSIGNED_INT32, Scalar::u32, ChannelClass::unsigned_integer, false},
    {"half_float", CL_HALF_FLOAT, Scalar::f16, ChannelClass::floating, false},
    {"float", CL_FLOAT, Scalar::f32, ChannelClass::floating, false},
}};

template <typename Row>
const Row* find_row(std::span<const Row> table, std::string_view name) {
    const auto found = std::ranges::find(table, lower_case(name), &Row::name);
    return found == table.end() ? nullptr : &*found;
}

}  // namespace

std::string_view name_of(Access access) {
    return std::array{"read_only", "write_only", "read_write"}[static_cast<size_t>(access)];
}

std::string_view name_of(ImageKind kind) {
    return std::array{"1d", "2d", "3d", "1d_array", "2d_array", "1d_buffer"}[static_cast<size_t>(kind)];
}

std::string_view name_of(Addressing addressing) {
    return std::array{"none", "clamp_to_edge", "clamp", "repeat",
                      "mirrored_repeat"}[static_cast<size_t>(addressing)];
}

std::string_view name_of(Filter filter) {
    return filter == Filter::nearest ? "nearest" : "linear";
}

unsigned dimensions_of(ImageKind kind) {
    return std::array{1U, 2U, 3U, 2U, 3U, 1U}[static_cast<size_t>(kind)];
}

std::span<const ChannelOrder> channel_orders() {
    return order_table;
}

std::span<const ChannelType> channel_types() {
    return channel_type_table;
}

const ChannelOrder* find_channel_order(std::string_view name) {
    return find_row(channel_orders(), name);
}

const ChannelType* find_channel_type(std::string_view name) {
    return find_row(channel_types(), name);
}

std::string to_string(const ImageFormat& format) {
    return std::string(format.order->name) + " " + std::string(format.type->name);
}

ArrayLayout ImageInfo::layout() const {
    Shape shape(size.rend() - dimensions_of(kind), size.rend());
    if (format.values_per_pixel() > 1) shape.push_back(format.values_per_pixel());
    return {numeric_type(format.type->stored), shape};
}

PixelBox pixel_box(const ImageInfo& image, const Region& region) {
    const Shape shape = image.layout().shape;
    std::vector<Range> ranges = region.ranges;
    if (region.parent != shape) {
        // A flat slice covers every later axis once its two ends differ on an earlier one.
        const Range flat = region.hull();
        const Shape first = unflatten(flat.begin, shape);
        const Shape last = unflatten(flat.end - 1, shape);
        ranges.clear();
        bool parted = false;
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            ranges.push_back(parted ? Range{0, shape[axis]} : Range{first[axis], last[axis] + 1});
            parted = parted || first[axis] != last[axis];
        }
    }
    PixelBox box;
    const unsigned dimensions = dimensions_of(image.kind);
    for (unsigned d = 0; d < dimensions; ++d) {
        box.origin[d] = ranges[dimensions - 1 - d].begin;
        box.size[d] = ranges[dimensions - 1 - d].size();
    }
    return box;
}

}  // namespace clpipe
