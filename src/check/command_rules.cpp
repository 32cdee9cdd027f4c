#include "check/command_rules.hpp"

#include <fmt/core.h>

#include "base/overloaded.hpp"

namespace clpipe {
namespace {

Fingerprint launch_fingerprint(const LaunchSite& site) {
    Fingerprint fingerprint(site.step.id);
    fingerprint.add(site.launch.kernel);
    fingerprint.add(site.launch);
    for (const Argument& argument : site.launch.arguments) {
        if (argument.kind == Binding::Kind::memory) fingerprint.add(argument.memory);
        if (argument.kind == Binding::Kind::local) fingerprint.add(argument.known ? argument.local_bytes : 0);
    }
    return fingerprint;
}

Fingerprint bounds_fingerprint(const LaunchSite& site) {
    Fingerprint fingerprint(site.launch.kernel);
    fingerprint.add(site.launch);
    for (size_t i = 0; i < site.arity(); ++i) {
        const Argument& argument = site.launch.arguments[i];
        const bool is_value = argument.kind == Binding::Kind::value;
        if (is_value && !site.kernel.parameters[i].affects_bounds) continue;
        fingerprint.add(argument.known ? static_cast<uint64_t>(argument.kind) + 1 : 0);
        if (!argument.known) continue;
        if (is_value) fingerprint.add(argument.value);
        if (argument.kind == Binding::Kind::local) fingerprint.add(argument.local_bytes);
        if (const View* view = site.memory(i))
            fingerprint.add(view->exact ? bytes_of(*view, site.pipeline) : 0);
    }
    return fingerprint;
}

void check_comparable(RuleContext& context, const View& view) {
    const Type& type =
        view.member ? view.member->type : context.pipeline.resources[view.resource].layout.type;
    if (const TypeInfo* partial = partly_seen_union(*type)) {
        context.not_checked(
            fmt::format("the union {} in '{}' beyond its first field, which is all that `expect` compares",
                        partial->name, context.pipeline.resources[view.slot].name.text));
    }
}

}  // namespace

void CommandRules::check(const Command& command, const Placement& placement) {
    if (!placement.races.empty() || placement.may_race) check_races(context_, *command.step, placement);
    std::visit(Overloaded{
                   [&](const Launch& launch) {
                       if (!command.repeated) check_on_each_device(*command.step, launch);
                   },
                   [&](const Copy& copy) { check_copy(context_, copy); },
                   [&](const Expect& expect) { check_comparable(context_, expect.source); },
                   [](const OneOf<NoWork, Fill, Save, Print, ReadBack> auto&) {},
               },
               command.work);
}

void CommandRules::check_on_each_device(const Step& step, const Launch& launch) {
    const std::vector<KernelId>& kernels = std::get<RunStep>(step.action).part_kernels;
    if (kernels.empty()) return check_launch({context_.pipeline, step, launch});
    Launch same = launch;
    for (const KernelId kernel : kernels) {
        same.kernel = kernel;
        context_.use_device(context_.pipeline.device_of(kernel));
        check_launch({context_.pipeline, step, same});
    }
}

void CommandRules::check_launch(const LaunchSite& site) {
    if (site.launch.on_host) return check_aliases(context_, site);
    if (launches_.insert(launch_fingerprint(site))) {
        check_arguments(context_, site);
        check_aliases(context_, site);
        check_constant_arguments(context_, site);
        check_local_memory(context_, site);
        check_nd_range(context_, site);
        check_image_arguments(context_, site);
        check_sampling(context_, site);
        check_api_version(context_, site);
    }
    if (site.kernel.code && has_meaningful_range(site) && stays_in_bounds(site) &&
        volume(site.launch.range.global) > 0)
        inside_.check(site);
}

bool CommandRules::stays_in_bounds(const LaunchSite& site) {
    if (out_of_bounds_.contains(site.step.id)) return false;
    const Fingerprint question = bounds_fingerprint(site);
    if (within_bounds_.contains(question) || context_.allows("out-of-bounds")) return true;
    context_.budget.charge_costly_work();
    if (!check_bounds(context_, site)) {
        out_of_bounds_.insert(site.step.id);
        return false;
    }
    within_bounds_.insert(question);
    return true;
}

}  // namespace clpipe
