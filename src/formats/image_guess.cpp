#include "formats/image_guess.hpp"

#include <fmt/core.h>

#include <array>

namespace clpipe {
namespace {

const ChannelType* usual_channel_type(Scalar scalar) {
    // In the order of `Scalar`. Images have no 64-bit channels.
    constexpr std::array names{"signed_int8",  "unorm_int8",     "signed_int16", "unorm_int16",
                               "signed_int32", "unsigned_int32", "signed_int32", "unsigned_int32",
                               "half_float",   "float",          "float"};
    return find_channel_type(names[static_cast<size_t>(scalar)]);
}

const ChannelOrder* usual_channel_order(const Shape& shape, bool picture) {
    const uint64_t channels = shape.size() >= 3 && shape.back() <= 4 ? shape.back() : 1;
    // Every device with images has rgba, but not every one has a two-channel order.
    return find_channel_order(channels <= 1 ? "r" : channels == 2 && !picture ? "rg" : "rgba");
}

}  // namespace

ImageInfo guess_image(const InputFile& file, const ArrayLayout& layout, bool picture, ImageFormat declared) {
    if (layout.type->kind != TypeInfo::Kind::scalar) {
        fail(error("data-type", file.span(),
                   fmt::format("{} holds structs, but an image holds numbers", file.name()))
                 .help("load it into a buffer"));
    }
    ImageInfo image;
    image.format = {declared.order != nullptr ? declared.order : usual_channel_order(layout.shape, picture),
                    declared.type != nullptr ? declared.type : usual_channel_type(layout.type->scalar)};
    Shape shape = layout.shape;
    const uint64_t channels = image.format.values_per_pixel();
    const bool has_channels = shape.size() > (channels > 1 ? 1 : 2) && shape.back() == channels;
    if (picture || has_channels) shape.resize(picture ? 2 : shape.size() - 1);
    if (shape.size() > 3 || (channels > 1 && !picture && !has_channels)) {
        fail(error("wrong-shape", file.span(),
                   fmt::format("{} holds {}, which is not an image of order {}", file.name(),
                               to_string(layout), image.format.order->name))
                 .help(
                     fmt::format("give it 1 to 3 axes{}, or load it into a buffer",
                                 channels > 1 ? fmt::format(" and then one of {} channels", channels) : "")));
    }
    image.kind = std::array{ImageKind::image1d, ImageKind::image2d, ImageKind::image3d}[shape.size() - 1];
    std::copy(shape.rbegin(), shape.rend(), image.size.begin());
    return image;
}

}  // namespace clpipe
