#include "execute/observers/nan_tracker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "execute/observers/poison.hpp"

namespace clpipe {
namespace {

bool has_floating_part(const TypeInfo& type) {
    if (type.is_numeric()) return is_floating(type.scalar);
    if (type.element) return has_floating_part(*type.element);
    return std::ranges::any_of(type.fields,
                               [](const Field& field) { return has_floating_part(*field.type); });
}

/// "grid[3, 4].x"
std::string nan_place(const Pipeline& pipeline, const View& view, const Mismatch& nan) {
    return pipeline.resources[view.slot].name.text +
           to_string(unflatten(nan.element, pipeline.resources[view.resource].layout.shape)) + nan.member;
}

}  // namespace

NanTracker::NanTracker(Run& run, Reader read)
    : run_(run), read_(std::move(read)), holds_nan_(run.pipeline.resources.size()) {}

std::optional<Mismatch> NanTracker::find_in(ResourceId resource) const {
    if (!has_floating_part(*run_.pipeline.resources[resource].layout.type)) return std::nullopt;
    const HostArray data = read_(whole_view(run_.pipeline, resource));
    erase_poison(data);
    return find_nan(data);
}

void NanTracker::check(const Command& command, const StepPass& origin) {
    if (const auto* launch = std::get_if<Launch>(&command.work)) return check_launch(*launch, command);
    if (const auto* copy = std::get_if<Copy>(&command.work)) {
        holds_nan_[copy->target.resource] = find_in(copy->target.resource).has_value();
    }
    const auto* fill = std::get_if<Fill>(&command.work);
    if (fill == nullptr) return;
    const std::optional<Mismatch> nan = find_in(fill->target.resource);
    holds_nan_[fill->target.resource] = nan.has_value();
    if (!nan || command.step->allow.covers("nan-input")) return;
    run_.report(origin.locate(
        warning("nan-input", {},
                fmt::format("the data holds a NaN, at {}", nan_place(run_.pipeline, fill->target, *nan)))
            .note("--check-nan does not blame the kernels that read it for their NaNs")
            .help("if it is meant to be there, add `allow: [nan-input]`")));
}

void NanTracker::check_launch(const Launch& launch, const Command& command) {
    const bool inherits =
        std::ranges::any_of(command.touches, [&](const Touch& touch) { return holds_nan_[touch.resource]; });
    const KernelInfo& kernel = *run_.pipeline.kernels[launch.kernel].info;
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        const View& view = launch.arguments[i].memory;
        if (launch.arguments[i].kind != Binding::Kind::memory || !kernel.parameters[i].usage.may_write)
            continue;
        const std::optional<Mismatch> nan = find_in(view.resource);
        holds_nan_[view.resource] = nan.has_value();
        if (!nan || inherits || command.step->allow.covers("nan-produced")) continue;
        fail(error("nan-produced", command.step->span,
                   fmt::format("{} produced the first NaN, at {}", step_phrase(*command.step),
                               nan_place(run_.pipeline, view, *nan)))
                 .note("none of its buffers and images held a NaN before")
                 .help("look for 0 / 0, inf - inf, the root or logarithm of a negative number, and reads of "
                       "memory that nothing has written")
                 .exits(ExitStatus::wrong_result));
    }
}

}  // namespace clpipe
