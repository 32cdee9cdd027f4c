#include "formats/shapes.hpp"

#include <fmt/core.h>

#include "base/diagnostic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

Shape squeezed(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

/// If `has_lanes`, the last axis of `wanted` is lanes or channels, and the rest may be flat by itself.
bool shapes_agree(const Shape& found, const Shape& wanted, bool has_lanes) {
    if (element_count(found) != element_count(wanted)) return false;
    const Shape a = squeezed(found);
    const Shape b = squeezed(wanted);
    if (a.size() <= 1 || b.size() <= 1 || a == b) return true;
    return has_lanes && a.back() == b.back() && (a.size() == 2 || b.size() == 2);
}

Shape joined(Shape shape, const Shape& more) {
    shape.insert(shape.end(), more.begin(), more.end());
    return shape;
}

void check_window(const Shape& found, const Shape& element_axes, const DataTarget& target, uint64_t offset,
                  const std::string& holds, const Span& span) {
    const Shape wanted = joined(target.layout.shape, element_axes);
    const uint64_t available = element_count(found) / element_count(element_axes);
    const bool rows_agree = found.size() <= 1 || wanted.size() <= 1 || found.back() == 1 ||
                            wanted.back() == 1 || found.back() == wanted.back() ||
                            found.back() == element_count(wanted);
    if (!rows_agree) {
        fail(error("wrong-shape", span,
                   fmt::format("{}, but '{}' is {}", holds, target.name, to_string(target.layout)))
                 .help("with an offset, only the first axis may differ"));
    }
    if (saturating_add(offset, target.layout.count()) <= available) return;
    fail(error("wrong-shape", span,
               fmt::format("{}, but '{}' is {} and starts at element {}", holds, target.name,
                           to_string(target.layout), offset))
             .help(fmt::format("the data ends after {}, so fill a slice that ends there",
                               counted(available, "element"))));
}

}  // namespace

void check_shape(const Shape& found, const Shape& element_axes, const DataTarget& target,
                 std::optional<uint64_t> offset, const std::string& holds, const Span& span) {
    if (offset) return check_window(found, element_axes, target, *offset, holds, span);
    const Shape wanted = joined(target.layout.shape, element_axes);
    const bool has_channels = target.image && target.image->values_per_pixel() > 1;
    if (shapes_agree(found, wanted, has_channels || !element_axes.empty())) return;
    Diagnostic problem = error(
        "wrong-shape", span, fmt::format("{}, but '{}' is {}", holds, target.name, to_string(target.layout)));
    if (element_count(found) != element_count(wanted)) {
        problem.note(fmt::format("that is {} where {} are needed", counted(element_count(found), "value"),
                                 element_count(wanted)));
    }
    if (Shape(found.rbegin(), found.rend()) == wanted) {
        fail(problem.help(target.image ? "as data an image is [height, width], but its `size` is x first"
                                       : "the axes are in the opposite order; transpose one of the two"));
    }
    fail(problem.help(fmt::format("give it data of shape {}, or change its shape", to_string(wanted))));
}

}  // namespace clpipe
