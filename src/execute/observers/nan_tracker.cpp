#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "execute/observers/observers.hpp"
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
    void begin(ObservedRun& run) override { holds_nan_.resize(run.pipeline().resources.size()); }

    void after(const Command& command, WalkState& state, ObservedRun& run) override {
        const auto writes_nothing = [](const auto& /*work*/) {};
        std::visit(Overloaded{
                       [&](const Launch& launch) { check_launch(launch, command, run); },
                       [&](const Fill& fill) { check_input(fill.target, *command.step, state, run); },
                       [&](const Copy& copy) { find_nan_in(copy.target, run); },
                       [&](const NoWork& work) { writes_nothing(work); },
                       [&](const Save& work) { writes_nothing(work); },
                       [&](const Print& work) { writes_nothing(work); },
                       [&](const Expect& work) { writes_nothing(work); },
                       [&](const ReadBack& work) { writes_nothing(work); },
                   },
                   command.work);
    }

private:
    /// Gives the place of the first NaN, such as "grid[3, 4].x".
    std::optional<std::string> find_nan_in(const View& written, ObservedRun& run) {
        const ArrayLayout& layout = run.pipeline().resources[written.resource].layout;
        if (!has_floating_part(*layout.type)) return std::nullopt;
        const HostArray data = run.read(whole_view(run.pipeline(), written.resource));
        erase_poison(data);
        const std::optional<Mismatch> nan = find_nan(data);
        holds_nan_[written.resource] = nan.has_value();
        if (!nan) return std::nullopt;
        return run.pipeline().resources[written.slot].name.text +
               to_string(unflatten(nan->element, layout.shape)) + nan->member;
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
            return argument.kind == Binding::Kind::memory && holds_nan_[argument.memory.resource];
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

    /// By resource: it holds a NaN that came from the pipeline's own data.
    std::vector<bool> holds_nan_;
};

}  // namespace

std::unique_ptr<Observer> make_nan_tracker() {
    return std::make_unique<NanTracker>();
}

}  // namespace clpipe
