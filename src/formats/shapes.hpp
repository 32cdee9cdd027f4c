#pragma once

#include <optional>
#include <string>

#include "formats/data_source.hpp"

namespace clpipe {

/// Fails with `wrong-shape` unless data of shape `found` fills `target`. Axes of length 1 do not count.
/// Either may be flat, but two different shapes of several axes are a mistake, most often a transposition.
/// `element_axes` are the axes that one element of the target takes up in such data, and `holds`
/// starts the message: "'a.npy' holds int[3]".
void check_shape(const Shape& found, const Shape& element_axes, const DataTarget& target,
                 std::optional<uint64_t> offset, const std::string& holds, const Span& span);

}  // namespace clpipe
