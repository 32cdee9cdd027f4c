#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/overloaded.hpp"
#include "check/check.hpp"
#include "check/command_rules.hpp"
#include "check/dry_walk.hpp"
#include "check/initialization.hpp"

namespace clpipe {
namespace {

void check_declarations(RuleContext& context) {
    const Pipeline& pipeline = context.pipeline;
    check_allocations(context);
    check_image_declarations(context);
    check_sampler_declarations(context);
    for (const Program& program : pipeline.programs) {
        if (!program.info) continue;
        check_language_version(context, program);
        check_constant_tables(context, program);
        check_global_variables(context, program);
        for (const std::string& what : program.info->not_checked) context.not_checked(what);
    }
    for (const Kernel& kernel : pipeline.kernels) {
        if (kernel.info->not_analysed.empty()) continue;
        context.not_checked(fmt::format("the memory accesses of the kernel '{}': {}", kernel.info->name,
                                        kernel.info->not_analysed));
    }
}

/// Device data decides nothing that a rule looks at.
bool is_fully_known(const LaunchSite& site) {
    for (size_t i = 0; i < site.arity(); ++i) {
        const Argument& argument = site.launch.arguments[i];
        const bool matters =
            argument.kind != Binding::Kind::value || site.kernel.parameters[i].affects_bounds;
        if ((matters && !argument.known) || (site.memory(i) != nullptr && !argument.memory.exact))
            return false;
    }
    return site.launch.global_known && site.launch.local_known;
}

bool is_fully_known(const Pipeline& pipeline, const Command& command) {
    return std::visit(
        Overloaded{
            [](const NoWork&) { return true; },
            [&](const Launch& launch) { return is_fully_known(LaunchSite(pipeline, *command.step, launch)); },
            [](const Fill& fill) { return fill.target.exact; },
            [](const Copy& copy) { return copy.source.exact && copy.target.exact; },
            [](const Print& print) { return !print.source || print.source->exact; },
            [](const OneOf<Save, Expect, ReadBack> auto& reader) { return reader.source.exact; },
        },
        command.work);
}

/// Ends the walk at a step that will end the real run.
struct RunWillFail : std::exception {};

class DryRunner : public DryWalk {
public:
    explicit DryRunner(RuleContext& context)
        : DryWalk(context, {}), in_uncertain_pass_(pipeline_.steps.size()) {
        result_.signals.resize(pipeline_.steps.size());
        result_.peaks.resize(pipeline_.steps.size());
        for (const Step& step : pipeline_.steps) {
            const auto* set = std::get_if<SetStep>(&step.action);
            if (set == nullptr) continue;
            for (const SetStep::Assignment& assignment : set->assignments)
                assigned_.insert(assignment.variable);
        }
    }

    DryRun run() {
        try {
            walk(pipeline_, *this);
            initialization_.finish();
        } catch (const RunWillFail&) {
            result_.complete = false;
        }
        return std::move(result_);
    }

    void placed(const Command& command, const Placement& placement) override {
        for (const Ticket& awaited : placement.waits) result_.signals[awaited.step] = true;
        rules_.check(command, placement);
        initialization_.follow(command);
        if (!command.repeated) record(command);
        result_.complete = result_.complete && command.certain;
        if (result_.complete && std::holds_alternative<Launch>(command.work)) ++result_.checked_launches;
    }

    void failed(const Diagnostic& diagnostic, const Step& step) override {
        context_.look_at(&step);
        context_.budget.charge_costly_work();
        const bool certain = is_certain(step);
        result_.complete = false;
        if (diagnostic.status != ExitStatus::wrong_result)
            return context_.report_failure(diagnostic, certain);
        // An earlier error may be what made it false.
        if (certain && !context_.has_errors()) foresee(diagnostic, step);
    }

    bool begin_pass(WalkState& state) override {
        const LoopPass& pass = state.loops().back();
        const auto* loop = std::get_if<DoStep>(&pass.loop->action);
        in_uncertain_pass_[pass.loop->id] =
            loop == nullptr
                ? !pass.passes || !pass.value.known()
                : may_be_unknown(loop->while_test) || (pass.pass > 0 && may_be_unknown(loop->until_test));
        if (context_.budget.admits_pass(state)) return true;
        context_.not_checked(
            fmt::format("the loop on line {} from {} on: the budget of {} steps is spent, so a run checks "
                        "these before each enqueue",
                        state.loops().back().loop->span.line(), state.position(), Budget::total));
        return false;
    }

    void opaque(const Step& step) override {
        result_.complete = false;
        initialization_.assume_written_by(step);
        data_.assume_saved_by(step);
    }

private:
    /// Whether `test` may take its value from device data, directly or through a `set`.
    bool may_be_unknown(const Expr& test) const {
        if (!has_read_back_ && result_.complete) return false;
        Dependencies needs;
        collect_dependencies(test, needs);
        return !needs.resources.empty() ||
               std::ranges::any_of(needs.variables, [&](uint32_t each) { return assigned_.contains(each); });
    }

    /// No device data can keep the run from reaching `step` in the current pass.
    bool is_certain(const Step& step) const {
        if (may_be_unknown(step.condition)) return false;
        return !step.parent ||
               (!in_uncertain_pass_[*step.parent] && is_certain(pipeline_.steps[*step.parent]));
    }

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
        context_.not_checked(
            fmt::format("the values that {} takes from device data: a run checks them before the enqueue",
                        step_mention(*command.step)));
    }

    /// A wrong result is the run's to report, with its own exit status.
    [[noreturn]] void foresee(Diagnostic diagnostic, const Step& step) {
        diagnostic.severity = Severity::warning;
        context_.report(diagnostic.note("a run will fail here, whatever the device computes"));
        context_.not_checked("the steps after " + step_mention(step) + ", which ends the run");
        throw RunWillFail();
    }

    CommandRules rules_{context_};
    Initialization initialization_{context_};
    std::unordered_set<StepId> needs_device_data_;
    /// The variables that some `set` assigns.
    std::unordered_set<uint32_t> assigned_;
    /// By loop: device data may decide whether its current pass happens.
    std::vector<bool> in_uncertain_pass_;
    DryRun result_;
};

}  // namespace

DryRun dry_run(const Pipeline& pipeline, const DeviceProfile& device, Diagnostics& diagnostics) {
    RuleContext context(pipeline, device, diagnostics);
    check_declarations(context);
    return DryRunner(context).run();
}

}  // namespace clpipe
