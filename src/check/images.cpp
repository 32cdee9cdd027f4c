#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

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

void report_illegal_format(RuleContext& context, const Resource& image) {
    const ImageFormat& format = image.image->format;
    std::vector<std::string> types;
    for (const ChannelType& type : channel_types()) {
        if (is_legal({format.order, &type})) types.emplace_back(type.name);
    }
    const std::string_view order = is_legal({find_channel_order("rgba"), format.type}) ? "rgba" : "rgb";
    Diagnostic problem = error("image-format", image.type_span,
                               fmt::format("OpenCL has no image format {}", to_string(format)));
    if (!format.type->packed)
        problem.note(fmt::format("the order {} goes only with {}", format.order->name, listing(types, "or")));
    context.report(problem.help(fmt::format("use `order: {}`", order))
                       .note(driver_note(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)));
}

/// OpenCL must have the order and type as a pair, and the device must list it.
void check_image_format(RuleContext& context, const Resource& image) {
    const ImageInfo& info = *image.image;
    const auto listed = listed_formats(context.device(), info.kind);
    if (listed && std::ranges::find(*listed, info.format) != listed->end()) return;
    if (!is_legal(info.format)) return report_illegal_format(context, image);
    if (!listed) return context.lacks("list of image formats", "the format " + to_string(info.format));
    context.report(error("unsupported-image-format", image.type_span,
                         fmt::format("{} has no {} images of format {}", context.device().name,
                                     name_of(info.kind), to_string(info.format)))
                       .help(nearest_formats(info.format, *listed))
                       .note(driver_note(CL_IMAGE_FORMAT_NOT_SUPPORTED)));
}

/// The device must list the format for the access qualifier of parameter `i`.
void check_format_access(RuleContext& context, const LaunchSite& site, size_t i) {
    const Resource& image = site.resource(i);
    const Parameter& parameter = site.kernel.parameters[i];
    const ImageInfo& info = *image.image;
    const auto* usable = context.device().formats(info.kind, parameter.image_access);
    // With an empty list the device lacks this use altogether, which other rules report.
    if (usable == nullptr || usable->empty() || std::ranges::find(*usable, info.format) != usable->end())
        return;
    const auto listed = listed_formats(context.device(), info.kind).value_or(*usable);
    if (std::ranges::find(listed, info.format) == listed.end()) return;
    context.report(
        error("unsupported-image-format", site.run.bindings[i].span,
              fmt::format("{} has the format {} of '{}', but not for a {} parameter", context.device().name,
                          to_string(info.format), image.name.text, name_of(parameter.image_access)))
            .note(fmt::format("'{}' is declared {}", parameter.name, name_of(parameter.image_access)),
                  parameter.span)
            .help(nearest_formats(info.format, *usable))
            .note(driver_note(CL_IMAGE_FORMAT_NOT_SUPPORTED)));
}

struct ImageSide {
    std::string_view property;
    std::string_view unit;
};

std::vector<ImageSide> sides_of(ImageKind kind) {
    const ImageSide width{"image2d_max_width", "pixels wide"};
    const ImageSide height{"image2d_max_height", "pixels high"};
    const ImageSide layers{"image_max_array_size", "layers deep"};
    switch (kind) {
        case ImageKind::image1d: return {width};
        case ImageKind::image1d_buffer: return {{"image_max_buffer_size", "pixels wide"}};
        case ImageKind::image1d_array: return {width, layers};
        case ImageKind::image2d: return {width, height};
        case ImageKind::image2d_array: return {width, height, layers};
        case ImageKind::image3d: break;
    }
    return {{"image3d_max_width", "pixels wide"},
            {"image3d_max_height", "pixels high"},
            {"image3d_max_depth", "pixels deep"}};
}

void check_image_size(RuleContext& context, const Resource& image) {
    const ImageInfo& info = *image.image;
    const std::vector<ImageSide> sides = sides_of(info.kind);
    for (size_t d = 0; d < sides.size(); ++d) {
        const auto limit = context.limit(sides[d].property, "the size of images");
        if (!limit || info.size[d] <= *limit) continue;
        context.report(
            error("image-size", image.shape_span,
                  fmt::format("'{}' is {} {}, but {} allows {} for a {} image", image.name.text, info.size[d],
                              sides[d].unit, context.device().name, *limit, name_of(info.kind)))
                .help(*limit == 0 ? "use a buffer"
                                  : fmt::format("cut it into images at most {} {}, or use a buffer", *limit,
                                                sides[d].unit))
                .note(driver_note(CL_INVALID_IMAGE_SIZE)));
    }
}

void check_image_count(RuleContext& context, const LaunchSite& site, uint64_t count,
                       std::string_view property, std::string_view qualifier) {
    if (count == 0) return;
    const auto limit = context.limit(property, "the number of image arguments");
    if (!limit || count <= *limit) return;
    context.report(
        error("image-argument-count", site.step.span,
              fmt::format("'{}' has {} {} image {}, but {} allows {}", site.kernel.name, count, qualifier,
                          count == 1 ? "parameter" : "parameters", context.device().name, *limit))
            .help(*limit == 0 ? "read one image and write another, then `swap` them"
                              : "gather images of one size and format in an image array, or split the kernel")
            .note(driver_note(CL_OUT_OF_RESOURCES)),
        find_property(property)->code);
}

void check_image_counts(RuleContext& context, const LaunchSite& site) {
    const auto count = [&](Access access) {
        return static_cast<uint64_t>(
            std::ranges::count_if(site.kernel.parameters, [&](const Parameter& each) {
                return each.kind == Parameter::Kind::image && each.image_access == access;
            }));
    };
    const uint64_t written = count(Access::write_only);
    const uint64_t both = count(Access::read_write);
    check_image_count(context, site, count(Access::read_only), "max_read_image_args", "read_only");
    check_image_count(context, site, written, "max_write_image_args", "write_only");
    if (both == 0 || misses_feature(site.program, "__opencl_c_read_write_images")) return;
    // This limit counts write_only images too.
    check_image_count(context, site, both + written, "max_read_write_image_args",
                      written == 0 ? "read_write" : "read_write or write_only");
}

void check_image_kind(RuleContext& context, const LaunchSite& site, size_t i) {
    const Resource& image = site.resource(i);
    const Parameter& parameter = site.kernel.parameters[i];
    const std::string_view has = name_of(image.image->kind);
    const std::string_view wants = name_of(parameter.image_kind);
    const ChannelOrder& order = *image.image->format.order;
    if (parameter.is_depth_image && order.code != CL_DEPTH) {
        return context.report(
            error("image-kind", site.run.bindings[i].span,
                  fmt::format("'{}' has the order {}, but the parameter '{}' is an image{}_depth_t",
                              image.name.text, order.name, parameter.name, wants))
                .note("the parameter is declared", parameter.span)
                .help(fmt::format("give the image `order: depth`, or declare the parameter image{}_t", has)));
    }
    if (has == wants) return;
    const std::string_view suffix = parameter.is_depth_image ? "_depth" : "";
    context.report(error("image-kind", site.run.bindings[i].span,
                         fmt::format("'{}' is a {} image, but the parameter '{}' is an image{}{}_t",
                                     image.name.text, has, parameter.name, wants, suffix))
                       .note("the parameter is declared", parameter.span)
                       .help(fmt::format(
                           "give the image `kind: {}` and a `size` of {}, or declare the parameter image{}_t",
                           wants, counted(dimensions_of(parameter.image_kind), "number"), has))
                       .note(driver_note(CL_INVALID_MEM_OBJECT)));
}

void check_image_function(RuleContext& context, const LaunchSite& site, size_t i) {
    const Resource& image = site.resource(i);
    const Parameter& parameter = site.kernel.parameters[i];
    const ChannelType& type = *image.image->format.type;
    const auto& calls = parameter.image_calls;
    // A kernel with calls of several classes may choose among them as it runs.
    if (calls.empty() || std::ranges::find(calls, type.read_as, &ImageCall::channels) != calls.end()) return;
    const ImageCall& call = calls.front();
    const std::string_view suffix = std::array{"f", "i", "ui"}[static_cast<size_t>(type.read_as)];
    const std::string_view fitting =
        std::array{"float or unorm_int8", "signed_int32",
                   "unsigned_int32 or unsigned_int8"}[static_cast<size_t>(call.channels)];
    context.report(
        error("image-function", site.run.bindings[i].span,
              fmt::format("'{}' has {} channels, for which {} is undefined", image.name.text, type.name,
                          call.function))
            .note(fmt::format("the kernel calls {} on '{}'", call.function, parameter.name), call.span)
            .help(fmt::format("call {}_image{}, or give the image a type such as {}",
                              call.function.starts_with("read") ? "read" : "write", suffix, fitting)));
}

void check_in_place(RuleContext& context, const LaunchSite& site, size_t written) {
    const View& view = *site.memory(written);
    for (size_t i = 0; i < site.arity(); ++i) {
        const View* other = site.memory(i);
        if (other == nullptr || other->resource != view.resource) continue;
        const Parameter& reader = site.kernel.parameters[i];
        const Parameter& writer = site.kernel.parameters[written];
        if (reader.image_access == Access::write_only || reader.image_access == writer.image_access) continue;
        const std::string& name = context.pipeline.resources[view.slot].name.text;
        // Drivers do run read_write beside write_only, since neither goes through the read cache.
        const auto finding = reader.image_access == Access::read_only ? error : warning;
        context.report(
            finding(
                "image-in-place", site.run.bindings[written].span,
                fmt::format("'{}' is both read as '{}' and written as '{}' in one launch, which is undefined",
                            name, reader.name, writer.name))
                .help(fmt::format("write to a second image, declared `{{like: {}}}`, then `swap` the two",
                                  name)));
    }
}

/// Argument `i` is an image over a buffer. Another argument may be that buffer, or a second image over it.
void check_shared_memory(RuleContext& context, const LaunchSite& site, size_t i) {
    const Pipeline& pipeline = context.pipeline;
    const View& image = *site.memory(i);
    const Usage& ours = site.kernel.parameters[i].usage;
    for (size_t other = 0; other < site.arity(); ++other) {
        const View* view = site.memory(other);
        if (view == nullptr || !view->exact || view->resource == image.resource ||
            pipeline.memory_of(view->resource) != site.resource(i).over)
            continue;
        const Usage& theirs = site.kernel.parameters[other].usage;
        const uint64_t first_byte = view->region.hull().begin * site.resource(other).layout.type->size;
        const bool conflicts = ours.write ? theirs.read || theirs.write : ours.read && theirs.write;
        if (!conflicts || first_byte >= bytes_of(image, pipeline)) continue;
        context.report(
            warning(
                "image-in-place", image.span,
                fmt::format(
                    "'{}' and '{}' share their memory, and this launch writes one while it uses the other",
                    to_string(image, pipeline), to_string(*view, pipeline)))
                .note("the result is undefined where they meet", ours.write ? ours.write : theirs.write)
                .help("write to a buffer of its own"),
            *site.resource(i).over);
    }
}

bool check_image_support(RuleContext& context, const Name& declared, std::string_view kind) {
    const auto supported = context.device().flag("image_support");
    if (!supported) context.lacks("image_support", "whether there are images at all");
    if (supported != false) return true;
    context.report(error("no-image-support", declared.span,
                         fmt::format("'{}' is {}, but {} has no image support", declared.text, kind,
                                     context.device().name))
                       .help("use a buffer, or skip such devices with `require: [device.image_support]`")
                       .note(driver_note(CL_INVALID_OPERATION)));
    return false;
}

}  // namespace

void check_image_declarations(RuleContext& context, const std::vector<Held>& held) {
    for (const auto& [resource, whole_for] : held) {
        if (!resource.image) continue;
        context.look_at(resource.allow);
        if (!check_image_support(context, resource.name, "an image")) return;
        check_image_size(context, resource);
        check_image_format(context, resource);
    }
    if (context.pipeline.samplers.empty()) return;
    const Sampler& first = context.pipeline.samplers.front();
    context.look_at(first.allow);
    check_image_support(context, first.name, "a sampler");
}

void check_image_arguments(RuleContext& context, const LaunchSite& site) {
    if (context.device().flag("image_support") == false) return;
    check_image_counts(context, site);
    for (size_t i = 0; i < site.arity(); ++i) {
        const Parameter& parameter = site.kernel.parameters[i];
        if (parameter.kind != Parameter::Kind::image || site.memory(i) == nullptr) continue;
        check_image_kind(context, site, i);
        check_image_function(context, site, i);
        check_format_access(context, site, i);
        if (parameter.image_access != Access::read_only) check_in_place(context, site, i);
        if (site.resource(i).over) check_shared_memory(context, site, i);
    }
}

}  // namespace clpipe
