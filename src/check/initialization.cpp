#include "check/initialization.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "check/kernel_reads.hpp"

namespace clpipe {
namespace {

/// A box of more runs than this counts as its hull, which can only hide a finding.
constexpr uint64_t most_runs_followed = 4096;

std::vector<Range> followed_runs(const Region& region) {
    return region.run_count() > most_runs_followed ? std::vector{region.hull()} : region.runs();
}

/// The selections that `step` may write; nothing when it may write anything.
std::optional<std::vector<Expr>> targets_of(const Step& step) {
    using Targets = std::optional<std::vector<Expr>>;
    return std::visit(Overloaded{
                          [](const RunStep& run) -> Targets {
                              std::vector<Expr> bound;
                              for (const Binding& binding : run.bindings) {
                                  if (binding.kind == Binding::Kind::memory) bound.push_back(binding.expr);
                              }
                              return run.partial ? Targets() : bound;
                          },
                          [](const FillDecl& fill) -> Targets { return std::vector{fill.target}; },
                          [](const CopyDecl& copy) -> Targets { return std::vector{copy.target}; },
                          [&](const auto&) -> Targets {
                              const bool hides_work =
                                  step.body() != nullptr || std::holds_alternative<OpaqueStep>(step.action);
                              return hides_work ? Targets() : std::vector<Expr>();
                          },
                      },
                      step.action);
}

Diagnostic never_written(const Pipeline& pipeline, const View& view, const std::string& message) {
    const Name& declared = pipeline.resources[view.resource].name;
    Diagnostic problem = error("never-written", view.span, message);
    if (view.is_swapped()) {
        problem.note(fmt::format("after a swap, the name '{}' stands for what was declared as '{}'",
                                 pipeline.resources[view.slot].name.text, declared.text));
    }
    return problem.note(fmt::format("'{}' is declared without `init`", declared.text), declared.span)
        .help(fmt::format("give '{}' an `init`, such as `init: 0`, or write it in an earlier step",
                          declared.text));
}

}  // namespace

Initialization::Initialization(Inspection& inspection, Budget& budget)
    : inspection_(inspection), budget_(budget), written_(inspection.pipeline.resources.size()) {
    // An `init` with an error of its own must not cause a second one.
    for (size_t i = 0; i < written_.size(); ++i)
        written_[i].whole = inspection.pipeline.resources[i].has_init;
    has_swaps_ = std::ranges::any_of(inspection.pipeline.steps, [](const Step& step) {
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
                       follow_launch(command, LaunchSite(inspection_.pipeline, *command.step, launch));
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
        budget_.charge_costly_work();
        if (const Span read = read_of_old_contents(inspection_.pipeline, site, i)) {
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
    const Pipeline& pipeline = inspection_.pipeline;
    Diagnostic problem =
        never_written(pipeline, view,
                      fmt::format("'{}' is read before anything has written it", to_string(view, pipeline)));
    if (in_kernel) problem.remarks.insert(problem.remarks.begin(), *in_kernel);
    if (!command.certain) {
        suspects_.emplace(view.resource, Suspect{command.step, view, problem});
        return;
    }
    inspection_.report(problem);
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
        inspection_.report(never_written(inspection_.pipeline, view,
                                         fmt::format("'{}' is read before anything has written its {}",
                                                     to_string(view, inspection_.pipeline), which)));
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
        inspection_.look_at(suspect.step);
        if (is_untouched(suspect.view)) inspection_.report(suspect.diagnostic);
    }
}

}  // namespace clpipe
