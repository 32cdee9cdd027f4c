#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

/// A driver keeps a few bytes for itself, and then aligns the first argument after them.
uint64_t driver_margin(const KernelInfo& kernel) {
    uint64_t margin = 4;
    for (const Parameter& parameter : kernel.parameters) {
        if (parameter.kind == Parameter::Kind::pointer && parameter.space == AddressSpace::local &&
            parameter.type) {
            margin = std::max(margin, parameter.type->alignment);
        }
    }
    return margin;
}

void note_local_parts(Diagnostic& problem, const LaunchSite& site) {
    for (const StaticData& variable : site.kernel.local_data) {
        problem.note(fmt::format("the variable '{}' takes {}", variable.name, bytes_text(variable.bytes)),
                     variable.span);
    }
    for (size_t i = 0; i < site.arity(); ++i) {
        const Argument& argument = site.launch.arguments[i];
        if (argument.kind != Binding::Kind::local || !argument.known) continue;
        problem.note(fmt::format("the argument '{}' takes {}", site.kernel.parameters[i].name,
                                 bytes_text(argument.local_bytes)));
    }
}

std::string how_to_free(const LaunchSite& site, uint64_t excess) {
    for (size_t i = 0; i < site.arity(); ++i) {
        const Argument& argument = site.launch.arguments[i];
        const Parameter& parameter = site.kernel.parameters[i];
        const uint64_t element_bytes = parameter.type ? std::max<uint64_t>(parameter.type->size, 1) : 1;
        if (argument.kind == Binding::Kind::local && argument.known && argument.local_bytes != saturated &&
            argument.local_bytes >= saturating_add(excess, element_bytes)) {
            return fmt::format("give '{}' at most local({})", parameter.name,
                               (argument.local_bytes - excess) / element_bytes);
        }
    }
    return "use smaller tiles, or a smaller work-group";
}

}  // namespace

void check_local_memory(RuleContext& context, const LaunchSite& site) {
    const uint64_t total = saturating_add(bytes_of(site.kernel.local_data), site.local_argument_bytes());
    if (total == 0) return;
    const auto limit = context.limit("local_mem_size", "the size of local memory");
    const uint64_t with_margin = saturating_add(total, driver_margin(site.kernel));
    if (!limit || with_margin <= *limit) return;
    const std::string needs =
        fmt::format("'{}' needs {} of local memory", site.kernel.name, bytes_text(total));
    Diagnostic problem =
        total > *limit
            ? error("local-memory-size", site.step.span,
                    fmt::format("{}, but {} has {}", needs, context.device().name, *limit))
            : warning("local-memory-margin", site.step.span,
                      fmt::format("{}, of the {} that {} has", needs, *limit, context.device().name))
                  .note("some drivers keep a few bytes for themselves, and refuse this launch");
    note_local_parts(problem, site);
    context.report(
        problem.help(how_to_free(site, with_margin - *limit)).note(driver_note(CL_OUT_OF_RESOURCES)));
}

}  // namespace clpipe
