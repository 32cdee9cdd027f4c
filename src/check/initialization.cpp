#include "check/initialization.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// A rectangle of more rows than this counts as all from its first element to its last, which can only
/// hide a finding.
constexpr uint64_t most_runs_followed = 4096;

std::vector<Range> followed_runs(const Region& region) {
    return region.run_count() > most_runs_followed ? std::vector{region.hull()} : region.runs();
}

/// The selections that `step` may write; nothing when it may write anything.
std::optional<std::vector<Expr>> targets_of(const Step& step) {
    using Targets = std::optional<std::vector<Expr>>;
    return std::visit(
        Overloaded{
            [](const RunStep& run) -> Targets {
                std::vector<Expr> bound;
                for (const Binding& binding : run.bindings) {
                    if (binding.kind == Binding::Kind::memory) bound.push_back(binding.expr);
                }
                return run.partial ? Targets() : bound;
            },
            [](const FillDecl& fill) -> Targets { return std::vector{fill.target}; },
            [](const CopyDecl& copy) -> Targets { return std::vector{copy.target}; },
            [](const OneOf<SaveDecl, PrintDecl, ExpectDecl, AssertDecl, SwapStep, SetStep> auto&) -> Targets {
                return std::vector<Expr>();
            },
            [](const OneOf<ForStep, DoStep, OpaqueStep> auto&) -> Targets { return {}; },
        },
        step.action);
}

/// Whether some work-item certainly makes `access`. The bounds analysis tells, if it is given no bytes
/// behind argument `i`: every access that it can follow is then out of bounds.
bool has_witness(const LaunchSite& site, std::vector<ArgumentFacts> facts, size_t i, const Span& access) {
    facts[i].bytes = 0;
    return std::ranges::any_of(
        find_out_of_bounds(site.kernel, site.launch.range, facts),
        [&](const OutOfBounds& each) { return each.parameter == i && each.span == access; });
}

/// The analysis is silent both on an index that it cannot follow and on a read that this launch's
/// integers turn off, as `j < t` does when `t` is 0. Only the second changes when they are raised.
bool is_turned_off(const LaunchSite& site, std::vector<ArgumentFacts> facts, size_t i, const Span& access) {
    std::vector<std::vector<std::byte>> raised(facts.size());
    for (size_t each = 0; each < facts.size(); ++each) {
        const Type& type = site.kernel.parameters[each].type;
        if (facts[each].value.empty() || type->kind != TypeInfo::Kind::scalar || is_floating(type->scalar))
            continue;
        const Int value = to_integer(load(type->scalar, facts[each].value.data()), {});
        raised[each].resize(type->size);
        store(Value::integer(std::min(value + 2, highest_of(type->scalar))), type->scalar,
              raised[each].data(), {});
        facts[each].value = raised[each];
    }
    return has_witness(site, facts, i, access);
}

/// Where this launch reads what argument `i` held before it; nowhere when it may not read that.
/// It may cost two bounds analyses.
Span read_of_old_contents(const LaunchSite& site, size_t i) {
    const Usage& usage = site.kernel.parameters[i].usage;
    const Span& read = usage.reads_old_contents || usage.may_write ? usage.reads_old_contents : usage.read;
    if (!read || !has_meaningful_range(site)) return usage.reads_old_contents;
    const std::vector<ArgumentFacts> facts = site.facts();
    if (has_witness(site, facts, i, read)) return read;
    return is_turned_off(site, facts, i, read) ? Span{} : usage.reads_old_contents;
}

Diagnostic never_written(const Pipeline& pipeline, const View& view, const std::string& message) {
    const Name& declared = pipeline.resources[view.resource].name;
    Diagnostic problem = error("never-written", view.span, message);
    note_swap(problem, view, pipeline);
    return problem.note(fmt::format("'{}' is declared without `init`", declared.text), declared.span)
        .help(fmt::format("give '{}' an `init`, such as `init: 0`, or write it in an earlier step",
                          declared.text));
}

}  // namespace

Initialization::Initialization(RuleContext& context)
    : context_(context), written_(context.pipeline.resources.size()) {
    // An `init` with an error of its own must not cause a second one.
    for (size_t i = 0; i < written_.size(); ++i) written_[i].whole = context.pipeline.resources[i].has_init;
    has_swaps_ = std::ranges::any_of(context.pipeline.steps, [](const Step& step) {
        return std::holds_alternative<SwapStep>(step.action);
    });
}

void Initialization::assume_written_by(const Step& step) {
    const auto targets = targets_of(step);
    // After a swap, a name does not tell which memory it stands for.
    if (!targets || (has_swaps_ && !targets->empty())) {
        anything_may_be_written_ = true;
        return;
    }
    for (const Expr& target : *targets) written_[selected_resource(target)->slot].whole = true;
}

void Initialization::follow(const Command& command) {
    if (anything_may_be_written_) return;
    std::visit(Overloaded{
                   [](const NoWork&) {},
                   [&](const Launch& launch) {
                       follow_launch(command, LaunchSite(context_.pipeline, *command.step, launch));
                   },
                   [&](const Fill& fill) { write(fill.target); },
                   [&](const Copy& copy) {
                       // Carrying some undefined elements along does no harm.
                       read_some(command, copy.source);
                       write(copy.target);
                   },
                   [&](const Save& save) { read_all(command, save.source); },
                   [&](const Expect& expect) { read_all(command, expect.source); },
                   [&](const Print& print) {
                       if (print.source) read_some(command, *print.source);
                   },
                   [&](const ReadBack& read) {
                       read.uses_all ? read_all(command, read.source) : read_some(command, read.source);
                   },
               },
               command.work);
}

void Initialization::follow_launch(const Command& command, const LaunchSite& site) {
    if (command.repeated) return;
    for (size_t i = 0; i < site.arity(); ++i) {
        const Parameter& parameter = site.kernel.parameters[i];
        if (site.memory(i) == nullptr || !parameter.usage.read || !is_untouched(*site.memory(i))) continue;
        context_.budget.charge_costly_work();
        if (const Span read = read_of_old_contents(site, i)) {
            read_some(command, *site.memory(i),
                      Remark{Remark::Kind::note,
                             fmt::format("the kernel reads it through '{}'", parameter.name), read});
        }
    }
    for (size_t i = 0; i < site.arity(); ++i) {
        if (site.memory(i) != nullptr && site.kernel.parameters[i].usage.may_write) write(*site.memory(i));
    }
}

void Initialization::read_some(const Command& command, const View& view,
                               const std::optional<Remark>& in_kernel) {
    if (!is_untouched(view) || (!command.certain && suspects_.contains(view.resource))) return;
    const Pipeline& pipeline = context_.pipeline;
    Diagnostic problem =
        never_written(pipeline, view,
                      fmt::format("'{}' is read before anything has written it", to_string(view, pipeline)));
    if (in_kernel) problem.remarks.insert(problem.remarks.begin(), *in_kernel);
    if (!command.certain) {
        suspects_.emplace(view.resource, Suspect{command.step, view, problem});
        return;
    }
    context_.report(problem);
    // One missing `init` is one mistake, however many steps read the result.
    written_[view.resource].whole = true;
}

void Initialization::read_all(const Command& command, const View& view) {
    Written& written = written_[view.resource];
    if (written.whole) return;
    if (!command.certain || !view.exact || view.region.run_count() > most_runs_followed ||
        is_untouched(view)) {
        return read_some(command, view);
    }
    for (const Range& run : view.region.runs()) {
        const auto gap = written.elements.first_gap(run);
        if (!gap) continue;
        const std::string which = gap->size() == 1
                                      ? fmt::format("element {}", gap->begin)
                                      : fmt::format("elements {} to {}", gap->begin, gap->end - 1);
        context_.report(never_written(context_.pipeline, view,
                                      fmt::format("'{}' is read before anything has written its {}",
                                                  to_string(view, context_.pipeline), which)));
        written.whole = true;
        return;
    }
}

void Initialization::write(const View& view) {
    Written& written = written_[view.resource];
    if (written.whole) return;
    if (view.region.is_whole()) {
        written.whole = true;
        return;
    }
    for (const Range& run : followed_runs(view.region)) written.elements.add(run);
    written.whole = !written.elements.first_gap({0, element_count(view.region.parent)});
}

bool Initialization::is_untouched(const View& view) const {
    const Written& written = written_[view.resource];
    if (written.whole || view.region.count() == 0) return false;
    return std::ranges::none_of(followed_runs(view.region),
                                [&](const Range& run) { return written.elements.overlaps(run); });
}

void Initialization::finish() {
    if (anything_may_be_written_) return;
    for (const auto& [resource, suspect] : suspects_) {
        context_.look_at(suspect.step);
        if (is_untouched(suspect.view)) context_.report(suspect.diagnostic);
    }
}

}  // namespace clpipe
