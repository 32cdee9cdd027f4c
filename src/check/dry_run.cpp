#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "check/check.hpp"
#include "check/command_rules.hpp"
#include "check/dry_walk.hpp"
#include "check/initialization.hpp"

namespace clpipe {
namespace {

void check_held(RuleContext& context, const std::vector<Held>& held) {
    check_allocations(context, held);
    const auto is_image = [](const Held& each) { return each.resource.image.has_value(); };
    if (!context.pipeline.devices.empty() && std::ranges::none_of(held, is_image)) return;
    check_image_declarations(context, held);
    check_sampler_declarations(context);
}

void check_declarations(RuleContext& context) {
    const Pipeline& pipeline = context.pipeline;
    // Only the walk tells what each of several devices holds.
    if (pipeline.devices.empty()) check_held(context, all_resources(pipeline));
    for (const Program& program : pipeline.programs) {
        if (!program.info || program.source.is_host()) continue;
        context.look_at(program.allow);
        context.use_device(program.device);
        check_language_version(context, program);
        check_constant_tables(context, program);
        check_global_variables(context, program);
        check_program_text(context, program);
        for (const std::string& what : program.info->not_understood) context.not_checked(what);
    }
    for (const Kernel& kernel : pipeline.kernels) {
        if (kernel.info->not_analysed.empty()) continue;
        context.not_checked(fmt::format("the memory accesses of the kernel '{}': {}", kernel.info->name,
                                        kernel.info->not_analysed));
    }
}

/// Device data decides nothing that a rule looks at.
bool is_fully_known(const Pipeline& pipeline, const Command& command) {
    if (std::ranges::any_of(command.views(), [](const ViewUse& use) { return !use.view->exact; }))
        return false;
    const auto* launch = std::get_if<Launch>(&command.work);
    if (launch == nullptr) return true;
    const std::vector<Parameter>& parameters = pipeline.kernels[launch->kernel].info->parameters;
    for (size_t i = 0; i < parameters.size(); ++i) {
        const Argument& argument = launch->arguments[i];
        if (!argument.known && (argument.kind != Binding::Kind::value || parameters[i].affects_bounds))
            return false;
    }
    return launch->global_known && launch->local_known;
}

/// Ends the walk at a step that will end the real run.
struct RunWillFail : std::exception {};

class DryRunner : public DryWalk {
public:
    explicit DryRunner(RuleContext& context) : DryWalk(context, {}) {
        result_.signals.resize(pipeline_.steps.size());
        result_.peaks.resize(pipeline_.steps.size());
    }

    DryRun run() {
        try {
            walk(pipeline_, *this);
            initialization_.finish();
        } catch (const RunWillFail&) {
            result_.complete = false;
        }
        for (uint32_t device = 0; device < pipeline_.devices.size(); ++device) {
            context_.use_device(device);
            check_held(context_,
                       reached_resources(context_, router_->reach()[device], result_.windows.emplace_back()));
        }
        return std::move(result_);
    }

    void placed(const Command& command, const Placement& placement) override {
        for (const Ticket& awaited : placement.waits) result_.signals[awaited.step] = true;
        rules_.check(command, placement);
        initialization_.follow(command);
        if (!command.repeated) record(command);
        result_.complete = result_.complete && command.certain && !placement.may_race;
        if (result_.complete && std::holds_alternative<Launch>(command.work)) ++result_.checked_launches;
    }

    void routed(const Command& command, const Route& route) override {
        if (!route.is_guess) return;
        context_.left_to_run("whether " + step_mention(*command.step) +
                             " can be split: a run checks that before the enqueue");
    }

    void failed(const Diagnostic& diagnostic, const Step& step, WalkState& state) override {
        context_.look_at(&step);
        result_.complete = false;
        if (diagnostic.status != ExitStatus::wrong_result)
            return context_.report_failure(diagnostic, state.is_certain());
        context_.budget.charge_costly_work();
        // An earlier error may be what made it false.
        if (state.is_certain() && !context_.has_errors()) foresee(diagnostic, step);
    }

    void discard(ResourceId resource, WalkState& state) override {
        if (state.is_certain()) initialization_.discard(resource);
    }

    bool begin_pass(WalkState& state) override {
        if (context_.budget.admits_pass(state)) return true;
        context_.left_to_run(
            fmt::format("the loop on line {} from {} on: the budget of {} steps is spent, so a run checks "
                        "these before each enqueue",
                        state.loops().back().loop->span.line(), state.position(), Budget::total));
        return false;
    }

    std::optional<Path> finish_saves(const Step& loop) override {
        context_.left_to_run("the passes of " + step_mention(loop) +
                             " over any files that an earlier step saves");
        return std::nullopt;
    }

    void uncertain(const Step& step, WalkState& state) override {
        result_.complete = false;
        for (const Step& each : pipeline_.subtree(step)) {
            const auto* swap = std::get_if<SwapStep>(&each.action);
            if (swap == nullptr) continue;
            initialization_.assume_written(state.resource(swap->first));
            initialization_.assume_written(state.resource(swap->second));
            // The passes of a loop are ordered anyway.
            if (pipeline_.order_between(step.id, each.id) == Order::explicit_events && step.condition)
                context_.left_to_run("missing events across " + step_mention(each) +
                                     ", which may not happen");
        }
    }

    void opaque(const Step& step, WalkState& state) override {
        DryWalk::opaque(step, state);
        result_.complete = false;
        initialization_.assume_written_by(step, state);
    }

private:
    void record(const Command& command) {
        if (const auto* launch = std::get_if<Launch>(&command.work)) {
            LaunchPeak& peak = result_.peaks[command.step->id];
            if (launch->local_known && launch->range.local)
                peak.group_size = std::max(peak.group_size, volume(*launch->range.local));
            peak.local_argument_bytes =
                std::max(peak.local_argument_bytes,
                         LaunchSite(pipeline_, *command.step, *launch).local_argument_bytes());
        }
        if (is_fully_known(pipeline_, command)) return;
        result_.complete = false;
        // A value is also unknown when it has an error or needs what the profile lacks, which has been said.
        if (!has_read_back_ || context_.has_errors() || !needs_device_data_.insert(command.step->id).second)
            return;
        context_.left_to_run(
            fmt::format("the values that {} takes from device data: a run checks them before the enqueue",
                        step_mention(*command.step)));
    }

    /// A wrong result is the run's to report, with its own exit status.
    [[noreturn]] void foresee(Diagnostic diagnostic, const Step& step) {
        diagnostic.severity = Severity::warning;
        context_.report(diagnostic.note("a run will fail here, whatever the device computes"));
        context_.left_to_run("the steps after " + step_mention(step) + ", which ends the run");
        throw RunWillFail();
    }

    CommandRules rules_{context_};
    Initialization initialization_{context_};
    std::unordered_set<StepId> needs_device_data_;
    DryRun result_;
};

}  // namespace

DryRun dry_run(const Pipeline& pipeline, const DeviceProfile& device, Diagnostics& diagnostics) {
    RuleContext context(pipeline, device, diagnostics);
    check_declarations(context);
    DryRun dry = DryRunner(context).run();
    if (!pipeline.devices.empty() && !diagnostics.has_errors())
        dry.part_programs = adapt_kernels(pipeline, dry.windows, diagnostics);
    return dry;
}

}  // namespace clpipe
