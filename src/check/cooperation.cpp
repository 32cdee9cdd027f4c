#include <fmt/format.h>

#include <algorithm>

#include "check/inside_kernels.hpp"
#include "kernel/barriers.hpp"
#include "kernel/races.hpp"
#include "kernel/slices.hpp"

// The messages on barriers and races.

namespace clpipe {
namespace {

Diagnostic divergence(const AnalysedLaunch& launch, const DivergentBarrier& found) {
    const std::string what = found.call.text == "barrier" ? "barrier" : "call of " + found.call.text;
    const std::string other = launch.name_of(found.other_item);
    const char* const differs = found.other_ever_gets_there ? "does not in that pass" : "never does";
    Diagnostic problem = warning("divergent-barrier", found.call.span,
                                 fmt::format("{} reaches this {}{}, but {} of the same group {}",
                                             launch.name_of(found.reaches.work_item), what,
                                             AnalysedLaunch::when(found.reaches), other, differs));
    if (found.other_returns) {
        return problem.note(other + " returns here", found.other_returns)
            .help("keep every work-item running, and put only the reads and writes under the test");
    }
    return problem.help(
        !found.other_ever_gets_there
            ? "move it out of the branch or the loop, so that the whole group reaches it"
            : "give the loop the same passes in the whole group, and test the index inside it");
}

const char* verb_of(const KernelRace::Side& side) {
    if (side.is_atomic) return side.writes ? "atomically changes" : "atomically reads";
    return side.updates ? "changes" : side.writes ? "writes" : "reads";
}

bool are_in_one_statement(const Span& a, const Span& b) {
    const auto [from, to] = std::minmax(a.offset, b.offset);
    return a.file && a.file == b.file && a.file->text().find_first_of(";{", from) >= to;
}

std::string race_advice(const LaunchSite& site, const KernelRace& race, const std::string& buffer) {
    const char* const flag = race.is_local ? "CLK_LOCAL_MEM_FENCE" : "CLK_GLOBAL_MEM_FENCE";
    const bool is_one_place = race.first.span == race.second.span;
    if (race.lacks_wait) return "call `wait_group_events` for the copy first; a barrier does not wait for it";
    if (race.barrier && race.in_one_group) return fmt::format("add {} to the flags of that barrier", flag);
    if (race.first.parameter != race.second.parameter)
        return fmt::format("write to a second buffer like '{}', and `swap` the two afterwards", buffer);
    const auto on_first = advice_on_rounding(site, race.first.work_item);
    const auto on_second = advice_on_rounding(site, race.second.work_item);
    if (!race.is_local && !race.both_change_it && !race.first.updates && race.second.writes &&
        on_first.has_value() != on_second.has_value())
        return on_first ? *on_first : *on_second;
    if ((is_one_place && race.first.updates) || race.both_change_it)
        return "use an atomic function such as `atomic_add`, or let each work-item have an element of its "
               "own and combine those afterwards";
    if (is_one_place) return "give each work-item an element of its own, or let only one of them write";
    if (race.in_one_group &&
        (race.is_local || site.kernel.barrier || (race.is_only_group && site.launch.range.local))) {
        return fmt::format(
            "{}put `barrier({})` between the two, where the whole group reaches it",
            are_in_one_statement(race.first.span, race.second.span) ? "read into a variable first, and " : "",
            flag);
    }
    if (race.barrier || race.first.is_atomic || race.second.writes)
        return "split the kernel into two steps, so that one access has ended everywhere before the other "
               "starts";
    return "write to a second buffer, or split the kernel into two steps";
}

Diagnostic race_report(const AnalysedLaunch& launch, const KernelRace& race, bool names_groups) {
    const auto& [first, second] = std::tie(race.first, race.second);
    const bool is_aliased = first.parameter != second.parameter;
    const View* view = first.parameter ? launch.site.memory(*first.parameter) : nullptr;
    const std::string buffer = view != nullptr ? to_string(*view, launch.context.pipeline) : first.array;
    const std::string other = launch.name_of(second.work_item);
    const bool stores_only =
        !first.updates && !second.updates && second.writes && !first.is_atomic && !second.is_atomic;
    Diagnostic problem = warning(
        "data-race", first.span,
        fmt::format("{} {} {}{} while {}{} {}", launch.name_of(first.work_item), verb_of(first),
                    launch.element_of(first), AnalysedLaunch::when(first), other,
                    !names_groups       ? ""
                    : race.in_one_group ? " of the same group"
                                        : " of another group",
                    stores_only ? "writes another value there" : fmt::format("{} it", verb_of(second))));
    if (second.span != first.span || !second.loop_values.empty()) {
        problem.note(fmt::format("{} {} {}{}", other, verb_of(second), launch.element_of(second),
                                 AnalysedLaunch::when(second)),
                     second.span == first.span ? Span() : second.span);
    }
    if (is_aliased)
        problem.note(fmt::format("'{}' is bound to both '{}' and '{}'", buffer, first.array, second.array));
    if (race.barrier) {
        problem.note(
            !race.in_one_group
                ? "this barrier lies between them, but it holds back only the work-items of one group"
                : fmt::format("this barrier lies between them, but its flags leave out {} memory",
                              race.is_local ? "local" : "global"),
            race.barrier);
    }
    return problem.help(race_advice(launch.site, race, buffer));
}

}  // namespace

bool check_barriers(AnalysedLaunch& launch) {
    const BarrierFindings found = find_barrier_faults(launch.site.kernel, launch.facts);
    if (found.divergent) launch.report(divergence(launch, *found.divergent), true);
    if (found.unawaited && !found.divergent) {
        launch.report(warning("copy-not-awaited", found.unawaited->call.span,
                              fmt::format("{} ends without waiting for this {}",
                                          launch.name_of(found.unawaited->starts.work_item),
                                          found.unawaited->call.text))
                          .help("keep the event that it gives, and call `wait_group_events(1, &event)` "
                                "before the kernel ends"),
                      false);
    }
    return !found.divergent;
}

bool check_kernel_races(AnalysedLaunch& launch) {
    if (launch.context.allows("data-race")) return true;
    const KernelInfo& kernel = launch.site.kernel;
    const bool uses_groups = kernel.code->get(reflection::Slice::sharing).depends_on_groups || kernel.barrier;
    std::vector<KernelRace> races = find_races(kernel, launch.facts);
    NDRange& range = launch.facts.range;
    const NDRange as_one_group = range;
    // The driver may just as well split a range that would fit in one group.
    if (races.empty() && uses_groups && !launch.site.launch.range.local && range.local == range.global) {
        uint64_t& side = *std::ranges::max_element(*range.local);
        const uint64_t whole = side;
        for (side = std::max<uint64_t>(whole / 2, 1); whole % side != 0;) --side;
        races = find_races(kernel, launch.facts);
        std::erase_if(races, [](const KernelRace& race) { return race.in_one_group; });
    }
    for (const KernelRace& race : races)
        launch.report(race_report(launch, race, race.is_local || uses_groups), race.is_local || uses_groups);
    range = as_one_group;
    return races.empty();
}

}  // namespace clpipe
