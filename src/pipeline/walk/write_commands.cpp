// The steps that write device memory: fill and copy.

#include <fmt/core.h>

#include "base/words.hpp"
#include "pipeline/walk/data_commands.hpp"

namespace clpipe {
namespace {

void require_whole_elements(const View& view, const Pipeline& pipeline) {
    if (view.member) {
        fail(error("not-a-resource", view.span, "this step works on whole elements, not on a part of one")
                 .help("give every field with {fields: ...}, or move the part with a kernel"));
    }
    const std::optional<ImageInfo>& image = pipeline.resources[view.resource].image;
    if (!image || view.region.count() == 0) return;
    if (volume(pixel_box(*image, view.region).size) * image->format.values_per_pixel() == view.region.count())
        return;
    fail(
        error("image-region", view.span,
              fmt::format("{} is not a box of whole pixels", to_string(view, pipeline)))
            .note(fmt::format("as data the image is {}", to_string(pipeline.resources[view.resource].layout)))
            .help("give a range for each axis, and `:` for the channels"));
}

/// A vector's lanes may be copied to or from plain scalars, unless it has padding.
const TypeInfo& copied_unit(const TypeInfo& type) {
    return type.kind == TypeInfo::Kind::vector && type.count != 3 ? *type.element : type;
}

void require_matching_sides(const Copy& copy, const HostState& state) {
    const Pipeline& pipeline = state.pipeline;
    const ArrayLayout from = layout_of(copy.source, pipeline);
    const ArrayLayout to = layout_of(copy.target, pipeline);
    const auto sides = [&](const std::string& source, const std::string& target) {
        return fmt::format("'{}' is {}, but '{}' is {}", to_string(copy.source, pipeline), source,
                           to_string(copy.target, pipeline), target);
    };
    if (!same_type(copied_unit(*from.type), copied_unit(*to.type)) &&
        !state.step->allow.covers("copy-type")) {
        fail(error("copy-type", copy.target.span, sides(to_string(from), to_string(to)))
                 .help("`copy` moves bytes as they are; `fill` the target `with` the source to convert the "
                       "values"));
    }
    if (!copy.source.exact || !copy.target.exact) return;
    if (from.bytes() != to.bytes()) {
        fail(error("copy-size", copy.target.span,
                   sides(fmt::format("{} ({})", to_string(from), counted(from.bytes(), "byte")),
                         fmt::format("{} ({})", to_string(to), counted(to.bytes(), "byte"))))
                 .help("slice the larger side, as in b[0:4]"));
    }
    const std::optional<ImageInfo>& a = pipeline.resources[copy.source.resource].image;
    const std::optional<ImageInfo>& b = pipeline.resources[copy.target.resource].image;
    if (!a || !b || from.bytes() == 0) return;
    if (a->format != b->format) {
        fail(error("copy-type", copy.target.span, sides(to_string(a->format), to_string(b->format)))
                 .note("drivers report this as CL_IMAGE_FORMAT_MISMATCH (-9)")
                 .help("convert with a kernel, or copy through a buffer"));
    }
    const Size3 source_box = pixel_box(*a, copy.source.region).size;
    const Size3 target_box = pixel_box(*b, copy.target.region).size;
    if (source_box != target_box) {
        fail(error("copy-size", copy.target.span,
                   sides(to_string(source_box, 3) + " pixels", to_string(target_box, 3)))
                 .help("give both sides the same width, height and depth"));
    }
}

Command copy_command(Copy copy, const Pipeline& pipeline) {
    Command command;
    add_touches(copy.source, false, pipeline, command.touches);
    add_touches(copy.target, true, pipeline, command.touches);
    if (copy.source.region.count() > 0 && copy.target.region.count() > 0) command.work = std::move(copy);
    return command;
}

/// A fill from another buffer of the same layout need not pass through the host.
std::optional<View> device_source(const FillDecl& fill, const View& target, HostState& state) {
    const auto* data = std::get_if<ValueData>(&fill.data.form);
    if (data == nullptr || data->value->kind != ExprNode::Kind::resource) return std::nullopt;
    View source = state.view(data->value);
    const Resource& from = state.pipeline.resources[source.resource];
    const Resource& to = state.pipeline.resources[target.resource];
    const bool alike =
        same_type(*from.layout.type, *to.layout.type) && source.region.shape == target.region.shape;
    if (!alike || &from == &to || from.image || to.image) return std::nullopt;
    return source;
}

}  // namespace

Command command_for(const FillDecl& fill, HostState& state) {
    View target = state.view(fill.target);
    require_whole_elements(target, state.pipeline);
    if (auto source = device_source(fill, target, state))
        return copy_command({*source, target}, state.pipeline);
    Command command;
    add_touches(target, true, state.pipeline, command.touches);
    if (target.region.count() > 0) command.work = Fill{std::move(target), &fill.data};
    return command;
}

Command command_for(const CopyDecl& copy, HostState& state) {
    Copy sides{state.view(copy.source), state.view(copy.target)};
    require_whole_elements(sides.source, state.pipeline);
    require_whole_elements(sides.target, state.pipeline);
    require_matching_sides(sides, state);
    return copy_command(std::move(sides), state.pipeline);
}

}  // namespace clpipe
