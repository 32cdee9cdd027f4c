#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "check/rules.hpp"

namespace clpipe {
namespace {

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
            error("image-size", size_span(image),
                  fmt::format("'{}' is {} {}, but {} allows {} for a {} image", image.name.text, info.size[d],
                              sides[d].unit, context.device.name, *limit, name_of(info.kind)))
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
                          count == 1 ? "parameter" : "parameters", context.device.name, *limit))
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
    if (image.image->kind == parameter.image_kind) return;
    const std::string_view has = name_of(image.image->kind);
    const std::string_view wants = name_of(parameter.image_kind);
    context.report(
        error("image-kind", site.run.bindings[i].span,
              fmt::format("'{}' is a {} image, but the parameter '{}' is an image{}_t", image.name.text, has,
                          parameter.name, wants))
            .note("the parameter is declared", parameter.span)
            .help(fmt::format(
                "give the image `kind: {}` and a `size` of {} numbers, or declare the parameter image{}_t",
                wants, dimensions_of(parameter.image_kind), has))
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

bool check_image_support(RuleContext& context, const Name& declared, std::string_view kind) {
    const auto supported = context.device.flag("image_support");
    if (!supported) context.lacks("image_support", "whether there are images at all");
    if (supported != false) return true;
    context.report(error("no-image-support", declared.span,
                         fmt::format("'{}' is {}, but {} has no image support", declared.text, kind,
                                     context.device.name))
                       .help("use a buffer, or skip such devices with `require: [device.image_support]`")
                       .note(driver_note(CL_INVALID_OPERATION)));
    return false;
}

}  // namespace

void check_image_declarations(RuleContext& context) {
    for (const Resource& resource : context.pipeline.resources) {
        if (resource.broken || !resource.image) continue;
        if (!check_image_support(context, resource.name, "an image")) return;
        check_image_size(context, resource);
        check_image_format(context, resource);
    }
    const std::vector<Sampler>& samplers = context.pipeline.samplers;
    if (!samplers.empty()) check_image_support(context, samplers.front().name, "a sampler");
}

void check_image_arguments(RuleContext& context, const LaunchSite& site) {
    if (context.device.flag("image_support") == false) return;
    check_image_counts(context, site);
    for (size_t i = 0; i < site.arity(); ++i) {
        const Parameter& parameter = site.kernel.parameters[i];
        if (parameter.kind != Parameter::Kind::image || site.memory(i) == nullptr) continue;
        check_image_kind(context, site, i);
        check_image_function(context, site, i);
        check_format_access(context, site, i);
        if (parameter.image_access != Access::read_only) check_in_place(context, site, i);
    }
}

}  // namespace clpipe
