// png.cpp, netpbm.cpp and jpeg.cpp turn files into samples. picture.cpp converts between those and the
// channels of an image or a buffer, in the same way for all three.

#pragma once

#include <string>

#include "formats/formats.hpp"

namespace clpipe {

/// A picture as it is once a PNG file's palette, transparent colour and depths below 8 bits are expanded.
struct PictureInfo {
    uint64_t width = 0;
    uint64_t height = 0;
    /// Grey, grey and alpha, RGB or RGBA.
    unsigned channels = 0;
    /// The sample that means full intensity.
    uint16_t white = UINT8_MAX;

    Scalar sample() const { return white > UINT8_MAX ? Scalar::u16 : Scalar::u8; }
    bool has_colour() const { return channels >= 3; }
    bool has_alpha() const { return channels % 2 == 0; }
    ArrayLayout layout() const { return {numeric_type(sample()), {height, width, channels}}; }
    bool operator==(const PictureInfo&) const = default;
};

/// Both fail if the file is cut short.
struct PictureDecoder {
    PictureInfo (*read_info)(const InputFile& file);
    /// The samples as stored, with no gamma conversion, in the layout of `info`.
    HostArray (*decode)(const InputFile& file, const PictureInfo& info);
};

extern const PictureDecoder png_decoder;
extern const PictureDecoder netpbm_decoder;
extern const PictureDecoder jpeg_decoder;

/// The error for a file that does not start as a `kind` file does. It names the kind that it is.
Diagnostic not_a_picture(const InputFile& file, std::string_view kind);

// `samples` has the layout of a `PictureInfo`.

std::string encode_png(const HostArray& samples);
/// It leaves out any alpha.
std::string encode_netpbm(const HostArray& samples);

}  // namespace clpipe
