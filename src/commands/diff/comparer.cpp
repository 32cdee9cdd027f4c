#include "commands/diff/comparer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "types/convert.hpp"

namespace clpipe {
namespace {

/// Each run has read the called files for itself, and its params may have switched some calls off. So neither
/// the spans nor the ids of the two are equal.
bool is_same_place(const Span& a, const Span& b) {
    return a.offset == b.offset && a.file->name() == b.file->name();
}

bool at_same_point(const Halt& a, const Halt& b) {
    const auto same_pass = [](const LoopPass& x, const LoopPass& y) { return x.pass == y.pass; };
    const Step& ours = *a.command.step;
    const Step& theirs = *b.command.step;
    return is_same_place(ours.span, theirs.span) &&
           std::ranges::equal(ours.allow.calls, theirs.allow.calls, is_same_place) &&
           std::equal(a.state.loops().begin(), a.state.loops().end(), b.state.loops().begin(),
                      b.state.loops().end(), same_pass);
}

std::string next_move(const Halt* halt) {
    if (halt == nullptr) return "ends";
    const std::string position = halt->state.position();
    return fmt::format("runs '{}'{}", halt->command.step->label,
                       position.empty() ? "" : " (" + position + ")");
}

bool differ_only_in_precision(const TypeInfo& a, const TypeInfo& b) {
    return a.is_numeric() && b.is_numeric() && a.count == b.count && is_floating(a.scalar) &&
           is_floating(b.scalar);
}

HostArray converted(const HostArray& array, const Type& type, const Span& span) {
    if (same_type(*array.layout.type, *type)) return array;
    HostArray result = HostArray::allocate({type, array.layout.shape});
    for (uint64_t i = 0; i < array.layout.count(); ++i) {
        store(load(array.layout.type, array.element(i)), *type, result.element(i), span);
    }
    return result;
}

}  // namespace

void Comparer::after(const Command& command, WalkState& state, ObservedRun& memory) {
    if (!command.stays_on_device()) return;
    const Halt ours{pipeline_, command, state, memory};
    const Halt* theirs = follower_.advance();
    if (theirs == nullptr || !at_same_point(ours, *theirs)) diverge(&ours, theirs);
    const std::vector<ViewUse> their_uses = theirs->command.views();
    for (const ViewUse& use : command.views()) {
        // Both runs come from one file. An argument may be null in just one of them.
        const auto match = std::ranges::find_if(
            their_uses, [&](const ViewUse& each) { return is_same_place(each.view->span, use.view->span); });
        if (match != their_uses.end() && (use.writes || match->writes))
            compare_views(ours, *use.view, *theirs, *match->view);
    }
    ++commands_compared_;
}

void Comparer::finish() {
    if (const Halt* theirs = follower_.advance()) diverge(nullptr, theirs);
}

void Comparer::compare_views(const Halt& ours, const View& our_view, const Halt& theirs,
                             const View& their_view) {
    const std::string& name = pipeline_.resources[our_view.slot].name.text;
    if (std::find(rules_.ignored.begin(), rules_.ignored.end(), name) != rules_.ignored.end()) return;
    const Step& step = *ours.command.step;
    const ArrayLayout layout = layout_of(our_view, pipeline_);
    const ArrayLayout other = layout_of(their_view, theirs.pipeline);
    if (layout.shape != other.shape ||
        !(same_type(*layout.type, *other.type) || differ_only_in_precision(*layout.type, *other.type))) {
        stop_at(ours, error("diff-shape", step.span,
                            fmt::format("step '{}' writes '{}' as {} {}, but as {} {}", step.label, name,
                                        to_string(layout), rules_.first, to_string(other), rules_.second))
                          .help(fmt::format("`--ignore {}` compares the rest", name)));
    }
    const auto wanted = array_source(converted(theirs.memory.read(their_view), layout.type, step.span));
    const Comparison comparison = compare(ours.memory.read(our_view), *wanted, rules_.tolerance);
    if (comparison.passed) return;
    Diagnostic difference =
        error("diff-data", step.span,
              fmt::format("step '{}' is the first to differ: in {} of the {} elements of '{}'", step.label,
                          comparison.failing, comparison.elements, to_string(our_view, pipeline_)))
            .note(
                fmt::format("values are those {}, and expected ones those {}", rules_.first, rules_.second));
    for (const Remark& remark :
         describe_mismatch(comparison, rules_.tolerance,
                           name + (our_view.member ? our_view.member->path : ""), our_view.region, {})
             .remarks) {
        if (remark.kind == Remark::Kind::note) difference.remarks.push_back(remark);
    }
    stop_at(ours, difference.help(fmt::format(
                      "to look further, allow for rounding with --ulp, --rel or --abs, or use `--ignore {}`",
                      name)));
}

void Comparer::diverge(const Halt* ours, const Halt* theirs) {
    const Halt& halt = ours != nullptr ? *ours : *theirs;
    stop_at(halt, error("diff-flow", halt.command.step->span,
                        fmt::format("the two runs part: the one {} {}, but the one {} {}", rules_.first,
                                    next_move(ours), rules_.second, next_move(theirs)))
                      .note("all the data compared up to here agrees")
                      .help("look at the conditions, loop bounds and launch sizes that lead here"));
}

void Comparer::stop_at(const Halt& halt, Diagnostic difference) {
    difference_ = {difference.code, halt.command.step->label, halt.state.position()};
    fail(difference.exits(ExitStatus::wrong_result));
}

}  // namespace clpipe
