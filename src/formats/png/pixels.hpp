#pragma once

#include <optional>
#include <vector>

#include "types/image.hpp"

namespace clpipe {

/// Where one channel of a picture lies in the stored values of a pixel.
struct PixelChannel {
    /// Which of the pixel's values holds it, and from which bit.
    unsigned value = 0;
    unsigned shift = 0;
    /// The stored value that means full intensity; 0 where values are plain numbers.
    double white = 0;
    /// Whether other channels share the value, so that `white` is also its mask.
    bool packed = false;
};

/// For `values` numbers in each pixel, the channels in PNG's order: grey, grey and alpha, RGB or RGBA.
/// A buffer has no `image`. A padding channel is left out.
std::vector<PixelChannel> pixel_channels(const std::optional<ImageFormat>& image, uint64_t values);

/// True when the channels are the values themselves, in order, and `white` needs no rescaling.
bool is_plain(const std::vector<PixelChannel>& channels, uint64_t values, double white);

}  // namespace clpipe
