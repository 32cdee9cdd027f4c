#include "capture/history.hpp"

#include <fmt/core.h>

#include "base/arithmetic.hpp"

namespace clpipe::capture {

Range Area::hull() const {
    if (bytes() == 0) return {offset, offset};
    const uint64_t last_row = saturating_add(saturating_multiply(size[2] - 1, slice_pitch),
                                             saturating_multiply(size[1] - 1, row_pitch));
    return {offset, saturating_add(saturating_add(offset, last_row), size[0])};
}

const TracedMemory* Area::storage() const {
    return memory->over != nullptr ? memory->over : memory;
}

std::string TracedKernel::mention(size_t argument) const {
    if (info == nullptr || argument >= info->parameters.size()) return fmt::format("argument {}", argument);
    return fmt::format("argument {}, '{}',", argument, info->parameters[argument].name);
}

}  // namespace clpipe::capture
