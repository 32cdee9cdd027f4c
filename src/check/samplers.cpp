#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

/// The sampler of one call in one launch.
struct UsedSampler {
    SamplerInfo info;
    /// Null for a constant in the source.
    const SamplerDecl* declared = nullptr;
    Span span;

    std::string name() const { return declared != nullptr ? "'" + declared->name.text + "'" : "its sampler"; }
    /// The fix as the pipeline or the source spells it.
    std::string setting(std::string_view in_yaml, std::string_view in_source) const {
        return fmt::format("give {} `{}`", name(), declared != nullptr ? in_yaml : in_source);
    }
};

std::optional<UsedSampler> sampler_of(const LaunchSite& site, const ImageCall& call) {
    if (call.sampler) return UsedSampler{*call.sampler, nullptr, call.span};
    if (!call.sampler_parameter) return std::nullopt;
    const Argument& argument = site.launch.arguments[*call.sampler_parameter];
    if (argument.kind != Binding::Kind::sampler) return std::nullopt;
    const SamplerDecl& sampler = site.pipeline.samplers[argument.sampler];
    return UsedSampler{sampler.info, &sampler, site.run.bindings[*call.sampler_parameter].span};
}

void check_addressing(RuleContext& context, const UsedSampler& sampler) {
    const Addressing addressing = sampler.info.addressing;
    if (sampler.info.normalized ||
        (addressing != Addressing::repeat && addressing != Addressing::mirrored_repeat))
        return;
    context.report(error("sampler-addressing", sampler.span,
                         fmt::format("the addressing mode {} is undefined without normalized coordinates",
                                     name_of(addressing)))
                       .help(sampler.setting("normalized: true", "CLK_NORMALIZED_COORDS_TRUE") +
                             " and pass coordinates from 0 to 1, or clamp to the edge"));
}

void report_at_call(RuleContext& context, Diagnostic problem, const LaunchSite& site,
                    const UsedSampler& sampler, const ImageCall& call) {
    if (sampler.declared != nullptr) {
        problem.note(fmt::format("the kernel calls {}", call.function), call.span);
    } else {
        problem.note(fmt::format("'{}' is launched", site.kernel.name), site.step.span);
    }
    context.report(problem);
}

void check_filter_and_coordinates(RuleContext& context, const LaunchSite& site, const UsedSampler& sampler,
                                  const ImageCall& call) {
    const bool linear = sampler.info.filter == Filter::linear;
    const std::string nearest = sampler.setting("filter: nearest", "CLK_FILTER_NEAREST");
    if (linear && call.channels != ChannelClass::floating) {
        report_at_call(context,
                       error("sampler-filter", sampler.span,
                             fmt::format("{} reads integers, which cannot be filtered, but {} is linear",
                                         call.function, sampler.name()))
                           .help(nearest + ", or use read_imagef on a unorm or float image"),
                       site, sampler, call);
    } else if (call.integer_coordinates && (linear || sampler.info.normalized)) {
        report_at_call(
            context,
            error("sampler-coordinates", sampler.span,
                  fmt::format("{} with integer coordinates is undefined when {} is {}", call.function,
                              sampler.name(), linear ? "linear" : "normalized"))
                .help(
                    "pass float coordinates, or " +
                    (linear ? nearest : sampler.setting("normalized: false", "CLK_NORMALIZED_COORDS_FALSE"))),
            site, sampler, call);
    }
}

/// Before OpenCL 2.0, an embedded device need not interpolate floating-point channels.
void check_float_filter(RuleContext& context, const LaunchSite& site, const UsedSampler& sampler,
                        const ImageCall& call, const ChannelType& type) {
    const DeviceProfile& device = context.device();
    if (sampler.info.filter != Filter::linear || !is_floating(type.stored)) return;
    const auto version = device.opencl_version();
    if (device.text("profile") == "FULL_PROFILE" || version >= 200U) return;
    if (!device.text("profile") || !version)
        return context.lacks(version ? "profile" : "version", "linear filtering of floating-point images");
    report_at_call(context,
                   warning("sampler-filter", sampler.span,
                           fmt::format("{} is linear, which is undefined for {} images on {}", sampler.name(),
                                       type.name, device.name))
                       .note("before OpenCL 2.0, the embedded profile filters only unorm and snorm channels")
                       .help(sampler.setting("filter: nearest", "CLK_FILTER_NEAREST") +
                             " and interpolate in the kernel, or use a unorm image"),
                   site, sampler, call);
}

void check_sampler_count(RuleContext& context, const LaunchSite& site) {
    const auto passed = static_cast<uint64_t>(
        std::ranges::count(site.kernel.parameters, Parameter::Kind::sampler, &Parameter::kind));
    const std::vector<Span>& declared = site.kernel.declared_samplers;
    const uint64_t total = passed + declared.size();
    if (total == 0 || context.device().flag("image_support") == false) return;
    const auto limit = context.limit("max_samplers", "the number of samplers");
    if (!limit || total <= *limit) return;
    const std::string allows = fmt::format("but {} allows {}", context.device().name, *limit);
    // A compiler may merge or drop the samplers of the source.
    Diagnostic problem =
        passed > *limit
            ? error("sampler-count", site.step.span,
                    fmt::format("'{}' has {} sampler parameters, {}", site.kernel.name, passed, allows))
            : warning("sampler-count", site.step.span,
                      fmt::format("'{}' uses {}, {}", site.kernel.name, counted(total, "sampler"), allows))
                  .note("this is the first one too many", declared[*limit - passed]);
    context.report(
        problem.help("read several images through one sampler").note(driver_note(CL_OUT_OF_RESOURCES)));
}

}  // namespace

void check_sampler_declarations(RuleContext& context) {
    for (const Sampler& sampler : context.pipeline.samplers) {
        context.look_at(sampler.allow);
        check_addressing(context, {sampler.info, &sampler, sampler.name.span});
    }
}

void check_sampling(RuleContext& context, const LaunchSite& site) {
    check_sampler_count(context, site);
    for (size_t i = 0; i < site.arity(); ++i) {
        if (site.memory(i) == nullptr) continue;
        const auto& image = site.resource(i).image;
        for (const ImageCall& call : site.kernel.parameters[i].image_calls) {
            const auto sampler = sampler_of(site, call);
            // A call of the wrong class is either never reached or already reported.
            if (!sampler || !image || call.channels != image->format.type->read_as) continue;
            if (sampler->declared == nullptr) check_addressing(context, *sampler);
            check_filter_and_coordinates(context, site, *sampler, call);
            if (!call.integer_coordinates)
                check_float_filter(context, site, *sampler, call, *image->format.type);
        }
    }
}

}  // namespace clpipe
