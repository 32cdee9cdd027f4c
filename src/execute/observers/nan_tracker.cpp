#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "execute/observers/observers.hpp"
#include "execute/observers/poison.hpp"
#include "execute/run.hpp"

namespace clpipe {
namespace {

bool has_floating_part(const TypeInfo& type) {
    if (type.is_numeric()) return is_floating(type.scalar);
    if (type.element) return has_floating_part(*type.element);
    return std::ranges::any_of(type.fields,
                               [](const Field& field) { return has_floating_part(*field.type); });
}

class NanTracker : public Observer {
public:
    void begin(ObservedRun& run) override { known_nans_.resize(run.pipeline().resources.size()); }

    void after(const Command& command, WalkState& state, ObservedRun& run) override {
        std::visit(Overloaded{
                       [&](const Launch& launch) { check_launch(launch, command, run); },
                       [&](const Fill& fill) { check_input(fill.target, *command.step, state, run); },
                       [&](const Copy& copy) { find_nan_in(copy.target, run); },
                       [](const NoWork& /*work*/) {},
                       [](const Save& /*work*/) {},
                       [](const Print& /*work*/) {},
                       [](const Expect& /*work*/) {},
                       [](const ReadBack& /*work*/) {},
                   },
                   command.work);
    }

private:
    /// Gives the place of the first NaN in `written`, such as "grid[3, 4].x". It reads the whole resource
    /// only when the NaN that it knew of there has been overwritten.
    std::optional<std::string> find_nan_in(const View& written, ObservedRun& run) {
        if (!has_floating_part(*run.pipeline().resources[written.resource].layout.type)) return std::nullopt;
        std::optional<uint64_t>& known = known_nans_[written.resource];
        const auto search = [&](const View& view) {
            const HostArray data = run.read(view);
            erase_poison(data);
            std::optional<Mismatch> nan = find_nan(data);
            if (nan) known = index_in_parent(view.region, nan->element);
            return nan;
        };
        if (const auto nan = search(written))
            return element_name(written, nan->element, run.pipeline()) +
                   (written.member ? written.member->path : "") + nan->member;
        if (known && written.region.hull().overlaps({*known, *known + 1})) {
            known.reset();
            if (written.member || !written.region.is_whole())
                search(whole_view(run.pipeline(), written.resource));
        }
        return std::nullopt;
    }

    /// It may have come through another name for the same memory.
    bool holds_nan(ResourceId resource, const Pipeline& pipeline) const {
        for (ResourceId other; other < known_nans_.size(); ++other) {
            if (known_nans_[other] && pipeline.memory_of(other) == pipeline.memory_of(resource)) return true;
        }
        return false;
    }

    void check_input(const View& target, const Step& step, const WalkState& state, ObservedRun& run) {
        const auto place = find_nan_in(target, run);
        if (!place) return;
        run.diagnostics().report(
            at_position(warning("nan-input", step.span, "the data holds a NaN, at " + *place)
                            .note("--check-nan does not blame the kernels that read it for their NaNs")
                            .help("if it is meant to be there, add `allow: [nan-input]`"),
                        state.position()),
            step.allow);
    }

    void check_launch(const Launch& launch, const Command& command, ObservedRun& run) {
        const KernelInfo& kernel = *run.pipeline().kernels[launch.kernel].info;
        const bool inherits = std::ranges::any_of(launch.arguments, [&](const Argument& argument) {
            return argument.kind == Binding::Kind::memory &&
                   holds_nan(argument.memory.resource, run.pipeline());
        });
        for (size_t i = 0; i < launch.arguments.size(); ++i) {
            const Argument& argument = launch.arguments[i];
            if (argument.kind != Binding::Kind::memory || !kernel.parameters[i].usage.may_write) continue;
            const auto place = find_nan_in(argument.memory, run);
            if (!place || inherits) continue;
            fail_unless_allowed(
                error("nan-produced", command.step->span,
                      fmt::format("{} produced the first NaN, at {}", step_phrase(*command.step), *place))
                    .note("none of its buffers and images held a NaN before")
                    .help(
                        "look for 0 / 0, inf - inf, the root or logarithm of a negative number, and reads of "
                        "memory that nothing has written")
                    .exits(ExitStatus::wrong_result),
                command.step->allow);
        }
    }

    /// By resource: an element that holds a NaN, if any does.
    std::vector<std::optional<uint64_t>> known_nans_;
};

}  // namespace

std::unique_ptr<Observer> make_nan_tracker() {
    return std::make_unique<NanTracker>();
}

}  // namespace clpipe
