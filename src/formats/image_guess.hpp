#pragma once

#include "formats/input_file.hpp"

namespace clpipe {

/// The image for a file that holds `layout`. The parts of `declared` that are not null are kept.
/// The last axis of a `picture` is its channels whatever the order, since PNG channels convert.
ImageInfo guess_image(const InputFile& file, const ArrayLayout& layout, bool picture, ImageFormat declared);

}  // namespace clpipe
