#include <fmt/core.h>

#include "formats/data_file.hpp"
#include "pipeline/bound.hpp"

namespace clpipe {
namespace {

ResourceShape shape_in_file(const DataFile& file, const WantedElements& wanted) {
    if (wanted.is_image) {
        const ImageInfo image = image_info_of(file, wanted.format.order, wanted.format.type, wanted.kind);
        return {image.layout(), image};
    }
    // An `init` would convert these numbers, but bound data must have the declared type.
    if (format_of(file) == FileFormat::npy && wanted.type && wanted.type->is_numeric()) {
        const ArrayLayout stored = buffer_layout_of(file, nullptr);
        if (stored.type->is_numeric() && stored.type->scalar != wanted.type->scalar) return {stored, {}};
    }
    return {buffer_layout_of(file, wanted.type), {}};
}

}  // namespace

Bound bound_file(const std::string& assignment) {
    const Span whole{std::make_shared<SourceFile>("--bind", assignment), 0,
                     static_cast<uint32_t>(assignment.size())};
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos || equals + 1 == assignment.size())
        fail(error("bad-option", whole, fmt::format("'{}' names no file", assignment))
                 .help("write --bind NAME=FILE"));
    const std::string path = assignment.substr(equals + 1);
    const DataFile file{path, std::nullopt, whole.part(equals + 1, path.size())};
    const bool is_raw = format_of(file) == FileFormat::raw;
    const Template text{{{"", constant_expr({Text{path, true}, {}}, file.span), ""}}, file.span};
    return {{assignment.substr(0, equals), whole.part(0, equals)},
            file.span,
            BoundData{.label = "'" + path + "'",
                      .shape = [file](const WantedElements& wanted) { return shape_in_file(file, wanted); },
                      .is_flat = is_raw,
                      .is_bytes = is_raw,
                      .init = DataSpec{file.span, FileData{.path = text}}}};
}

}  // namespace clpipe
