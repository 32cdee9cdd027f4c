#include "formats/png/pixels.hpp"

#include "types/convert.hpp"

namespace clpipe {
namespace {

std::vector<PixelChannel> packed_channels(std::string_view type) {
    if (type == "unorm_short_565") return {{0, 11, 31, true}, {0, 5, 63, true}, {0, 0, 31, true}};
    if (type == "unorm_short_555") return {{0, 10, 31, true}, {0, 5, 31, true}, {0, 0, 31, true}};
    if (type == "unorm_int_101010") return {{0, 20, 1023, true}, {0, 10, 1023, true}, {0, 0, 1023, true}};
    return {{0, 22, 1023, true}, {0, 12, 1023, true}, {0, 2, 1023, true}, {0, 0, 3, true}};
}

double white_of(const ChannelType& type) {
    if (type.read_as != ChannelClass::floating) return 0;
    return is_floating(type.stored) ? 1 : static_cast<double>(highest_of(type.stored));
}

}  // namespace

std::vector<PixelChannel> pixel_channels(const std::optional<ImageFormat>& image, uint64_t values) {
    if (image && image->type->packed) return packed_channels(image->type->name);
    const double white = image ? white_of(*image->type) : 0;
    // A slice that leaves out some channels has no order.
    std::string_view letters = std::string_view("rgba").substr(0, values);
    if (image && values > 1 && values == image->order->channels) letters = image->order->name;
    if (letters.starts_with('s')) letters.remove_prefix(1);
    std::vector<PixelChannel> channels;
    for (const char letter : {'r', 'g', 'b', 'a'}) {
        const size_t value = letters.find(letter);
        if (value != std::string_view::npos) channels.push_back({static_cast<unsigned>(value), 0, white});
    }
    return channels;
}

bool is_plain(const std::vector<PixelChannel>& channels, uint64_t values, double white) {
    for (size_t i = 0; i < channels.size(); ++i) {
        if (channels[i].value != i || (channels[i].white != 0 && channels[i].white != white)) return false;
    }
    return channels.size() == values;
}

}  // namespace clpipe
