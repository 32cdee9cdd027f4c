#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

/// By the tables of channel orders and channel types in the OpenCL specification.
bool is_legal(const ImageFormat& format) {
    const ChannelType& type = *format.type;
    if (type.code == CL_UNORM_INT_101010_2) return format.order->code == CL_RGBA;
    switch (format.order->code) {
        case CL_RGB:
        case CL_RGBx: return type.packed;
        case CL_BGRA:
        case CL_ARGB:
        case CL_ABGR: return size_of(type.stored) == 1;
        case CL_INTENSITY:
        case CL_LUMINANCE: return !type.packed && type.read_as == ChannelClass::floating;
        case CL_DEPTH: return type.code == CL_UNORM_INT16 || type.code == CL_FLOAT;
        case CL_sRGB:
        case CL_sRGBx:
        case CL_sRGBA:
        case CL_sBGRA: return type.code == CL_UNORM_INT8;
        default: return !type.packed;
    }
}

/// The formats that the device lists for any access; nothing when the profile does not say.
std::optional<std::vector<ImageFormat>> listed_formats(const DeviceProfile& device, ImageKind kind) {
    std::optional<std::vector<ImageFormat>> all;
    for (const SupportedFormats& list : device.image_formats) {
        if (list.kind != kind) continue;
        if (!all) all.emplace();
        for (const ImageFormat& format : list.formats) {
            if (std::ranges::find(*all, format) == all->end()) all->push_back(format);
        }
    }
    return all;
}

/// Lower is nearer: keeping the kernel's read function matters most, then the type, then the channels.
unsigned format_distance(const ImageFormat& wanted, const ImageFormat& offered) {
    const unsigned has = offered.order->channels;
    const unsigned needs = wanted.order->channels;
    const bool is_plain =
        offered.order->code == CL_R || offered.order->code == CL_RG || offered.order->code == CL_RGBA;
    return (offered.type->read_as != wanted.type->read_as ? 1000 : 0) +
           (has < needs ? 200 : 2 * (has - needs)) + (offered.type != wanted.type ? 50 : 0) +
           (size_of(offered.type->stored) < size_of(wanted.type->stored) ? 20 : 0) +
           (offered.order == wanted.order ? 0
            : is_plain                    ? 1
                                          : 10);
}

std::string nearest_formats(const ImageFormat& wanted, std::vector<ImageFormat> offered) {
    if (offered.empty()) return "use a buffer, since the device lists no format for this use";
    std::ranges::stable_sort(offered, {},
                             [&](const ImageFormat& each) { return format_distance(wanted, each); });
    offered.resize(std::min<size_t>(offered.size(), 3));
    std::vector<std::string> names;
    names.reserve(offered.size());
    for (const ImageFormat& format : offered) names.push_back(to_string(format));
    return "use one of the nearest formats that it has: " + listing(names, "or");
}

Span format_span(const Resource& image) {
    return image.type_span ? image.type_span : image.name.span;
}

void report_illegal_format(RuleContext& context, const Resource& image) {
    const ImageFormat& format = image.image->format;
    std::vector<std::string> types;
    for (const ChannelType& type : channel_types()) {
        if (is_legal({format.order, &type})) types.emplace_back(type.name);
    }
    const std::string_view order = is_legal({find_channel_order("rgba"), format.type}) ? "rgba" : "rgb";
    Diagnostic problem = error("image-format", format_span(image),
                               fmt::format("OpenCL has no image format {}", to_string(format)));
    if (!format.type->packed)
        problem.note(fmt::format("the order {} goes only with {}", format.order->name, listing(types, "or")));
    context.report(problem.help(fmt::format("use `order: {}`", order))
                       .note(driver_note(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)));
}

}  // namespace

void check_image_format(RuleContext& context, const Resource& image) {
    const ImageInfo& info = *image.image;
    const auto listed = listed_formats(context.device, info.kind);
    if (listed && std::ranges::find(*listed, info.format) != listed->end()) return;
    if (!is_legal(info.format)) return report_illegal_format(context, image);
    if (!listed) return context.lacks("list of image formats", "the format " + to_string(info.format));
    context.report(error("unsupported-image-format", format_span(image),
                         fmt::format("{} has no {} images of format {}", context.device.name,
                                     name_of(info.kind), to_string(info.format)))
                       .help(nearest_formats(info.format, *listed))
                       .note(driver_note(CL_IMAGE_FORMAT_NOT_SUPPORTED)));
}

void check_format_access(RuleContext& context, const LaunchSite& site, size_t i) {
    const Resource& image = site.resource(i);
    const Parameter& parameter = site.kernel.parameters[i];
    const ImageInfo& info = *image.image;
    const auto* usable = context.device.formats(info.kind, parameter.image_access);
    // With an empty list the device lacks this use altogether, which other rules report.
    if (usable == nullptr || usable->empty() || std::ranges::find(*usable, info.format) != usable->end())
        return;
    const auto listed = listed_formats(context.device, info.kind).value_or(*usable);
    if (std::ranges::find(listed, info.format) == listed.end()) return;
    context.report(
        error("unsupported-image-format", site.run.bindings[i].span,
              fmt::format("{} has the format {} of '{}', but not for a {} parameter", context.device.name,
                          to_string(info.format), image.name.text, name_of(parameter.image_access)))
            .note(fmt::format("'{}' is declared {}", parameter.name, name_of(parameter.image_access)),
                  parameter.span)
            .help(nearest_formats(info.format, *usable))
            .note(driver_note(CL_IMAGE_FORMAT_NOT_SUPPORTED)));
}

}  // namespace clpipe
