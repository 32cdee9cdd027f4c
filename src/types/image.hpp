#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "types/array.hpp"
#include "types/nd_range.hpp"

namespace clpipe {

/// What kernels may do with a resource, and the qualifier of an image parameter.
enum class Access { read_only, write_only, read_write };
std::string_view name_of(Access access);

enum class ImageKind { image1d, image2d, image3d, image1d_array, image2d_array, image1d_buffer };
inline constexpr std::array all_image_kinds{ImageKind::image1d,       ImageKind::image2d,
                                            ImageKind::image3d,       ImageKind::image1d_array,
                                            ImageKind::image2d_array, ImageKind::image1d_buffer};
/// As the format spells it: "2d_array".
std::string_view name_of(ImageKind kind);
/// The length of its `size`, array layers included.
unsigned dimensions_of(ImageKind kind);

/// Which of read_imagef, read_imagei and read_imageui fits a channel type.
enum class ChannelClass { floating, signed_integer, unsigned_integer };

struct ChannelOrder {
    std::string_view name;
    uint32_t code;
    unsigned channels;
};

struct ChannelType {
    std::string_view name;
    uint32_t code;
    Scalar stored;
    ChannelClass read_as;
    /// One stored value holds all channels.
    bool packed;
};

/// Names are OpenCL's in lower case without `CL_`; codes are the values of its constants.
std::span<const ChannelOrder> channel_orders();
std::span<const ChannelType> channel_types();
/// In either case; null when there is none.
const ChannelOrder* find_channel_order(std::string_view name);
const ChannelType* find_channel_type(std::string_view name);

/// Points into the two tables.
struct ImageFormat {
    const ChannelOrder* order = nullptr;
    const ChannelType* type = nullptr;

    bool operator==(const ImageFormat&) const = default;
    unsigned values_per_pixel() const { return type->packed ? 1 : order->channels; }
    uint64_t pixel_bytes() const { return values_per_pixel() * size_of(type->stored); }
};

/// "rgba unorm_int8"
std::string to_string(const ImageFormat& format);

struct ImageInfo {
    ImageKind kind = ImageKind::image2d;
    ImageFormat format;
    /// The layers of an array are its last dimension.
    Size3 size{1, 1, 1};

    /// The image as data: [depth][height][width][channel], without the axes that it lacks.
    ArrayLayout layout() const;
};

/// The origin and extent that OpenCL's image calls take.
struct PixelBox {
    Size3 origin{0, 0, 0};
    Size3 size{1, 1, 1};
};

/// The smallest box of whole pixels that holds `region` of the image's layout.
PixelBox pixel_box(const ImageInfo& image, const Region& region);

enum class Addressing { none, clamp_to_edge, clamp, repeat, mirrored_repeat };
enum class Filter { nearest, linear };
std::string_view name_of(Addressing addressing);
std::string_view name_of(Filter filter);

struct SamplerInfo {
    bool normalized = false;
    Addressing addressing = Addressing::clamp_to_edge;
    Filter filter = Filter::nearest;
};

}  // namespace clpipe
