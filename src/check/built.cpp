#include <CL/cl.h>
#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "check/check.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

void check_kernel_group_size(RuleContext& context, const Step& step, const KernelInfo& kernel,
                             const BuiltKernel& built, const LaunchPeak& peak) {
    const uint64_t device_limit = context.device().number("max_work_group_size").value_or(saturated);
    if (built.max_group_size == 0 || peak.group_size <= built.max_group_size ||
        peak.group_size > device_limit)
        return;
    const Span& local = std::get<RunStep>(step.action).local.span;
    context.report(
        warning("kernel-group-size", local ? local : step.span,
                fmt::format("the work-group has {} work-items, but {} reports at most {} for '{}'",
                            peak.group_size, context.device().name, built.max_group_size, kernel.name))
            .note("some drivers launch more than they report, so the driver decides")
            .help(fmt::format(
                "use at most {} work-items in a group, or let the kernel keep fewer private values",
                built.max_group_size))
            .note(driver_note(CL_INVALID_WORK_GROUP_SIZE)));
}

void check_kernel_local_memory(RuleContext& context, const Step& step, const KernelInfo& kernel,
                               const BuiltKernel& built, const LaunchPeak& peak) {
    const uint64_t limit = context.device().number("local_mem_size").value_or(saturated);
    const uint64_t total = saturating_add(built.static_local_bytes, peak.local_argument_bytes);
    const uint64_t from_source = saturating_add(bytes_of(kernel.local_data), peak.local_argument_bytes);
    if (total <= limit || from_source > limit) return;
    context.report(
        error("local-memory-size", step.span,
              fmt::format("as built, '{}' needs {} of local memory, but {} has {}", kernel.name,
                          bytes_text(total), context.device().name, limit))
            .note(fmt::format("the driver counts {} for the kernel itself, and its arguments take {}",
                              bytes_text(built.static_local_bytes), peak.local_argument_bytes))
            .help(fmt::format("use {} less, with smaller tiles or a smaller work-group",
                              bytes_text(total - limit)))
            .note(driver_note(CL_OUT_OF_RESOURCES)));
}

/// Drivers leave typedefs unresolved, so only a built-in type's name proves anything.
bool contradicts(const BuiltKernel::Argument& argument, const Parameter& parameter) {
    const bool is_pointer = parameter.kind == Parameter::Kind::pointer;
    if (!is_pointer && parameter.kind != Parameter::Kind::value) return false;
    if (argument.space != (is_pointer ? std::optional(parameter.space) : std::nullopt)) return true;
    const Type named = builtin_type(argument.type.substr(0, argument.type.find('*')));
    if (!named || !parameter.type || !parameter.type->is_numeric()) return false;
    return named->size != parameter.type->size ||
           is_floating(named->scalar) != is_floating(parameter.type->scalar);
}

void report_signature(RuleContext& context, const Span& span, const std::string& message) {
    context.report(error("signature-mismatch", span, message)
                       .note("the source probably tests a macro that only this driver defines")
                       .help("make the kernel's parameters depend on `defines` and extensions alone"));
}

void check_signature(RuleContext& context, const KernelInfo& kernel, const BuiltKernel& built) {
    const std::string& device = context.device().name;
    if (built.argument_count != kernel.parameters.size()) {
        return report_signature(
            context, kernel.span,
            fmt::format("{} built '{}' with {} parameters, but clpipe read {} in the source", device,
                        kernel.name, built.argument_count, kernel.parameters.size()));
    }
    for (size_t i = 0; i < std::min(built.arguments.size(), kernel.parameters.size()); ++i) {
        const Parameter& parameter = kernel.parameters[i];
        if (!contradicts(built.arguments[i], parameter)) continue;
        report_signature(context, parameter.span,
                         fmt::format("{} built the parameter '{}' as {}, but clpipe read it as {}", device,
                                     parameter.name, built.arguments[i].type, parameter.spelling));
    }
}

}  // namespace

void check_built(const Pipeline& pipeline, const DeviceProfile& device, const DryRun& dry,
                 const std::vector<BuiltKernel>& kernels, Diagnostics& diagnostics, uint32_t index) {
    RuleContext context(pipeline, device, diagnostics);
    for (const Step& step : pipeline.steps) {
        const auto* run = std::get_if<RunStep>(&step.action);
        const std::optional<KernelId> id = run != nullptr ? pipeline.kernel_on(*run, index) : std::nullopt;
        if (!id || pipeline.kernels[*id].info->host) continue;
        context.look_at(&step);
        context.use_device(index);
        const KernelInfo& kernel = *pipeline.kernels[*id].info;
        check_signature(context, kernel, kernels[*id]);
        check_kernel_group_size(context, step, kernel, kernels[*id], dry.peaks[step.id]);
        check_kernel_local_memory(context, step, kernel, kernels[*id], dry.peaks[step.id]);
    }
}

}  // namespace clpipe
