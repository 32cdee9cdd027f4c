#include <CL/cl.h>
#include <fmt/format.h>

#include <numeric>

#include "base/arithmetic.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

void check_parameter_bytes(RuleContext& context, const LaunchSite& site) {
    const auto limit = context.limit("max_parameter_size", "the size of a kernel's parameters");
    // No device has narrower pointers, so an unknown width cannot cause a false alarm.
    const uint64_t handle_bytes = context.device().number("address_bits").value_or(32) / 8;
    uint64_t total = 0;
    uint64_t most = 0;
    const Parameter* largest = nullptr;
    for (const Parameter& parameter : site.kernel.parameters) {
        const bool by_value = parameter.kind == Parameter::Kind::value && parameter.type;
        total = saturating_add(total, by_value ? parameter.type->size : handle_bytes);
        if (by_value && parameter.type->size > most) {
            most = parameter.type->size;
            largest = &parameter;
        }
    }
    if (!limit || total <= *limit) return;
    Diagnostic problem =
        error("parameter-bytes", site.step.span,
              fmt::format("the parameters of '{}' take {}, but {} allows {}", site.kernel.name,
                          bytes_text(total), context.device().name, *limit));
    if (largest != nullptr && most > handle_bytes) {
        problem.note(fmt::format("'{}' alone takes {}", largest->name, bytes_text(most)), largest->span)
            .help(fmt::format("put '{}' in a buffer, and pass that as a `constant` or `global const` pointer",
                              largest->name));
    } else {
        problem.help("gather the values in a struct in a buffer, or merge buffers");
    }
    context.report(problem.note(driver_note(CL_OUT_OF_RESOURCES)));
}

/// The specification ties this limit to `max_parameter_size`. Most drivers take more.
void check_parameter_count(RuleContext& context, const LaunchSite& site) {
    const size_t limit = context.device().number("max_parameter_size") == 1024U ? 128 : 255;
    if (site.kernel.parameters.size() <= limit) return;
    context.report(warning("parameter-count", site.step.span,
                           fmt::format("'{}' has {} parameters, but {} need only accept {}", site.kernel.name,
                                       site.kernel.parameters.size(), context.device().name, limit))
                       .help("gather the values in a struct, or merge buffers")
                       .note(driver_note(CL_OUT_OF_RESOURCES)));
}

/// Where the kernel does what `access` forbids; nowhere if it does not.
Span forbidden_use(const Parameter& parameter, Access access) {
    if (access == Access::read_write) return {};
    if (parameter.kind == Parameter::Kind::image)
        return parameter.image_access == access ? Span{} : parameter.span;
    return access == Access::read_only ? parameter.usage.write : parameter.usage.read;
}

void check_access(RuleContext& context, const LaunchSite& site, size_t i) {
    const View& view = *site.memory(i);
    const Resource& resource = site.resource(i);
    const Parameter& parameter = site.kernel.parameters[i];
    const Span use = forbidden_use(parameter, resource.access);
    if (!use) return;
    const std::string_view verb = resource.access == Access::read_only ? "writes" : "reads";
    Diagnostic problem = error("access-conflict", site.run.bindings[i].span,
                               fmt::format("'{}' {} '{}', which is {}", site.kernel.name, verb,
                                           resource.name.text, name_of(resource.access)));
    note_swap(problem, view, context.pipeline);
    problem.note(parameter.kind == Parameter::Kind::image
                     ? fmt::format("the parameter '{}' is declared {}", parameter.name,
                                   name_of(parameter.image_access))
                     : fmt::format("the kernel {} through '{}'", verb, parameter.name),
                 use);
    problem
        .note(fmt::format("'{}' is declared {}", resource.name.text, name_of(resource.access)),
              resource.access_span)
        .help(fmt::format("give '{}' `access: read_write`, or check the order of the arguments",
                          resource.name.text));
    context.report(problem);
}

void check_sub_buffer_alignment(RuleContext& context, const View& view) {
    const uint64_t first = view.region.hull().begin;
    if (first == 0) return;
    const uint64_t bits = context.limit("mem_base_addr_align", "the alignment of sub-buffers").value_or(0);
    const uint64_t alignment = std::max<uint64_t>(bits / 8, 1);
    const uint64_t element_bytes = context.pipeline.resources[view.resource].layout.type->size;
    const uint64_t stride = alignment / std::gcd(alignment, element_bytes);
    if (first % stride == 0) return;
    context.report(
        error("sub-buffer-alignment", view.span,
              fmt::format(
                  "'{}' starts {} into its buffer, but {} needs a sub-buffer to start at a multiple of {}",
                  to_string(view, context.pipeline), bytes_text(saturating_multiply(first, element_bytes)),
                  context.device().name, bytes_text(alignment)))
            .help(fmt::format("start at a multiple of {} elements, such as {} or {}; or pass the whole "
                              "buffer, and {} as an argument",
                              stride, first - first % stride, round_up(first, stride), first))
            .note(driver_note(CL_MISALIGNED_SUB_BUFFER_OFFSET)));
}

}  // namespace

void check_arguments(RuleContext& context, const LaunchSite& site) {
    check_parameter_bytes(context, site);
    check_parameter_count(context, site);
    for (size_t i = 0; i < site.arity(); ++i) {
        const View* view = site.memory(i);
        if (view == nullptr) continue;
        check_access(context, site, i);
        if (!site.resource(i).image && view->exact) check_sub_buffer_alignment(context, *view);
    }
}

}  // namespace clpipe
