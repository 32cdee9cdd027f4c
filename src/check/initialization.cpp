#include "check/initialization.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/overloaded.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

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

/// As a count, it would turn off the loops of a host function.
bool may_be_zero(const Argument& argument) {
    return argument.kind == Binding::Kind::value &&
           std::ranges::all_of(argument.value, [](std::byte each) { return each == std::byte{0}; });
}

/// Where this launch reads what argument `i` held before it; nowhere when it may not read that.
/// It may cost two bounds analyses.
Span read_of_old_contents(const LaunchSite& site, size_t i) {
    const Usage& usage = site.kernel.parameters[i].usage;
    if (site.launch.on_host)
        return std::ranges::any_of(site.launch.arguments, may_be_zero) ? Span{} : usage.reads_old_contents;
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
    for (ResourceId id; id < written_.size(); ++id)
        written_[context.pipeline.memory_of(id)].sharers.push_back(id);
}

void Initialization::assume_written(ResourceId resource) {
    coverage_.assume_written(resource);
    for (const ResourceId each : written_[context_.pipeline.memory_of(resource)].sharers)
        written_[each].whole = true;
}

void Initialization::discard(ResourceId resource) {
    // Each one has all the launches on that memory analysed again.
    constexpr uint64_t most_discards = 256;
    if (++discards_ > most_discards) return;
    coverage_.discard(resource);
    for (const ResourceId each : written_[context_.pipeline.memory_of(resource)].sharers) {
        written_[each].elements = written_[each].bytes = {};
        written_[each].whole = false;
    }
}

void Initialization::assume_written_by(const Step& step, const WalkState& state) {
    const auto assume = [&](const Expr& target) {
        assume_written(state.resource(Slot(selected_resource(target)->slot)));
    };
    std::visit(
        Overloaded{
            [&](const RunStep& run) {
                anything_may_be_written_ = anything_may_be_written_ || run.partial;
                for (const Binding& binding : run.bindings) {
                    if (binding.kind == Binding::Kind::memory) assume(binding.expr);
                }
            },
            [&](const OneOf<FillDecl, CopyDecl> auto& writer) { assume(writer.target); },
            [](const OneOf<SaveDecl, PrintDecl, ExpectDecl, AssertDecl, BreakDecl, SwapStep, SetStep> auto&) {
            },
            [&](const OneOf<ForStep, DoStep, CallStep, OpaqueStep> auto&) {
                anything_may_be_written_ = true;
            },
        },
        step.action);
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
                   [&](const OneOf<Save, Expect> auto& reader) {
                       read_all(command, reader.source);
                       read_fields(command, reader.source);
                   },
                   [&](const Print& print) {
                       if (print.source) read_some(command, *print.source);
                   },
                   [&](const ReadBack& read) {
                       read.uses_all ? read_all(command, read.source) : read_some(command, read.source);
                   },
               },
               command.work);
    coverage_.follow(command);
}

void Initialization::follow_launch(const Command& command, const LaunchSite& site) {
    if (command.repeated && discards_ == 0) return;
    for (size_t i = 0; i < site.arity(); ++i) {
        const Parameter& parameter = site.kernel.parameters[i];
        if (site.memory(i) == nullptr || !parameter.usage.read || !is_untouched(*site.memory(i))) continue;
        context_.budget.charge_costly_work();
        if (const Span read = read_of_old_contents(site, i)) {
            read_some(command, *site.memory(i),
                      Remark{Remark::Kind::note,
                             fmt::format("the {} reads it through '{}'", site.kernel.noun(), parameter.name),
                             read});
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
    assume_written(view.resource);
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
        return assume_written(view.resource);
    }
}

void Initialization::read_fields(const Command& command, const View& view) {
    Written& written = written_[view.resource];
    const Range picked = bytes_in_element(view, context_.pipeline);
    if (written.whole || !command.certain || !view.exact || view.region.count() == 0 ||
        !written.bytes.first_gap(picked))
        return;
    for (const Member& leaf : leaves_of(layout_of(view, context_.pipeline).type)) {
        const uint64_t start = picked.begin + leaf.offset;
        if (written.bytes.overlaps({start, start + 1})) continue;
        context_.report(never_written(context_.pipeline, view,
                                      fmt::format("'{}' is read before anything has written its field '{}'",
                                                  to_string(view, context_.pipeline), leaf.name())));
        return assume_written(view.resource);
    }
}

void Initialization::write_shared(const View& view) {
    const Pipeline& pipeline = context_.pipeline;
    for (const ResourceId other : written_[pipeline.memory_of(view.resource)].sharers) {
        if (other == view.resource || written_[other].whole) continue;
        const uint64_t ours = pipeline.resources[view.resource].layout.type->size;
        const uint64_t theirs = pipeline.resources[other].layout.type->size;
        written_[other].bytes.add({0, theirs});
        for (const Range& run : followed_runs(view.region))
            written_[other].elements.add({run.begin * ours / theirs, divide_up(run.end * ours, theirs)});
    }
}

void Initialization::write(const View& view) {
    write_shared(view);
    Written& written = written_[view.resource];
    if (written.whole) return;
    written.bytes.add(bytes_in_element(view, context_.pipeline));
    if (view.region.is_whole() && !view.member) {
        written.whole = true;
        return;
    }
    for (const Range& run : followed_runs(view.region)) written.elements.add(run);
    written.whole = !view.member && !written.elements.first_gap({0, element_count(view.region.parent)});
}

bool Initialization::is_untouched(const View& view) const {
    const Written& written = written_[view.resource];
    if (written.whole || view.region.count() == 0) return false;
    if (!written.bytes.overlaps(bytes_in_element(view, context_.pipeline))) return true;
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
