#pragma once

#include <string>

#include "formats/formats.hpp"

namespace clpipe {

/// A picture as it is once palettes, transparent colours and depths below 8 bits are expanded.
struct PngInfo {
    uint64_t width = 0;
    uint64_t height = 0;
    /// Grey, grey and alpha, RGB or RGBA.
    unsigned channels = 0;
    /// `u8` or `u16`.
    Scalar sample = Scalar::u8;

    bool has_colour() const { return channels >= 3; }
    bool has_alpha() const { return channels % 2 == 0; }
    ArrayLayout layout() const { return {numeric_type(sample), {height, width, channels}}; }
};

/// Also checks that the file is not cut short.
PngInfo read_png_info(const InputFile& file);

/// The samples as stored, with no gamma conversion. `wanted` may add colour or an opaque alpha.
HostArray decode_png(const InputFile& file, const PngInfo& wanted);

/// `samples` has the layout of a `PngInfo`.
std::string encode_png(const HostArray& samples);

}  // namespace clpipe
