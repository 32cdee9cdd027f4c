#pragma once

#include <string>
#include <vector>

#include "formats/formats.hpp"

namespace clpipe {

struct NpyHeader {
    /// A field of text, dates or the like has an `unshareable` type. A complex number is a vector.
    ArrayLayout layout;
    bool fortran_order = false;
    /// The bytes of each big-endian number in an element.
    std::vector<Range> swapped;
    uint64_t data_start = 0;
};

/// From a kind and a size, such as "f4"; null for any other code. A complex number is a vector.
Type npy_number_type(std::string_view code);
std::string_view npy_code_of(Scalar scalar);

/// Also checks the size of the file.
NpyHeader read_npy_header(const InputFile& file);

/// All that comes before the data, whose elements have no padding. Its length does not depend on
/// the first axis, so that it can be written last.
std::string format_npy_header(const ArrayLayout& layout);

}  // namespace clpipe
