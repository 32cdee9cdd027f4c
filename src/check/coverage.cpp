#include "check/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "check/inside_kernels.hpp"
#include "kernel/footprint.hpp"
#include "kernel/slices.hpp"

namespace clpipe {
namespace {

constexpr uint64_t coverage_work = 2'000'000;

uint64_t element_bytes_in(const View& view, const Pipeline& pipeline) {
    return pipeline.resources[view.resource].layout.type->size;
}

std::vector<Range> byte_runs(const View& view, const Pipeline& pipeline) {
    std::vector<Range> runs = followed_runs(view.region);
    const uint64_t size = element_bytes_in(view, pipeline);
    for (Range& run : runs) run = {saturating_multiply(run.begin, size), saturating_multiply(run.end, size)};
    return runs;
}

/// `bytes` count from the start of `view`.
Range in_memory(const Range& bytes, const View& view, const Pipeline& pipeline) {
    const uint64_t start = view.region.hull().begin * element_bytes_in(view, pipeline);
    return {start + bytes.begin, start + bytes.end};
}

Fingerprint reach_fingerprint(const LaunchSite& site, bool certain) {
    Fingerprint fingerprint(site.launch.kernel);
    fingerprint.add(certain ? 1 : 0);
    fingerprint.add(site.launch);
    for (size_t i = 0; i < site.arity(); ++i) {
        const Argument& argument = site.launch.arguments[i];
        fingerprint.add(argument.known ? 1 : 0);
        if (const View* view = site.memory(i)) fingerprint.add(*view);
        if (argument.known && site.kernel.code->needs(reflection::Slice::reach, i))
            fingerprint.add(argument.value);
    }
    return fingerprint;
}

/// The first stretch of whole elements in `run` of which no byte is in `written`.
std::optional<Range> unwritten_elements(const RangeSet& written, Range run, uint64_t element_bytes) {
    while (const auto gap = written.first_gap(run)) {
        const Range elements{divide_up(gap->begin, element_bytes), gap->end / element_bytes};
        if (elements.begin < elements.end) return elements;
        run.begin = gap->end;
    }
    return std::nullopt;
}

}  // namespace

Coverage::Coverage(RuleContext& context) : context_(context), memories_(context.pipeline.resources.size()) {
    for (ResourceId id; id < memories_.size(); ++id)
        memory_of(id).is_whole |= context.pipeline.resources[id].has_init;
}

void Coverage::follow(const Command& command) {
    std::visit(Overloaded{
                   [&](const Launch& launch) {
                       if (!command.repeated || discards_ > 0)
                           follow_launch(command, LaunchSite(context_.pipeline, *command.step, launch));
                   },
                   [&](const Fill& fill) {
                       if (has_gaps(&fill.target))
                           add(fill.target, byte_runs(fill.target, context_.pipeline));
                   },
                   [&](const Copy& copy) { follow_copy(copy); },
                   [&](const OneOf<Save, Expect> auto& reader) { read_all(command, reader.source); },
                   [&](const ReadBack& read) {
                       if (read.uses_all) read_all(command, read.source);
                   },
                   [](const OneOf<NoWork, Print> auto&) {},
               },
               command.work);
}

bool Coverage::has_gaps(const View* view) {
    return view != nullptr && !memory_of(view->resource).is_whole;
}

void Coverage::add(const View& view, const std::vector<Range>& bytes) {
    Memory& memory = memory_of(view.resource);
    for (const Range& run : bytes) memory.written.add(run);
    const Resource& owner = context_.pipeline.resources[context_.pipeline.memory_of(view.resource)];
    memory.is_whole |= !memory.written.first_gap({0, owner.layout.bytes()});
}

/// Carrying the gaps of a launch along does no harm, but they are still gaps.
void Coverage::follow_copy(const Copy& copy) {
    if (!has_gaps(&copy.target)) return;
    const Pipeline& pipeline = context_.pipeline;
    const Memory& source = memory_of(copy.source.resource);
    Memory& target = memory_of(copy.target.resource);
    const auto is_stretch = [](const View& view) { return view.exact && view.region.is_contiguous(); };
    if (source.is_whole || !source.writer || &source == &target || !is_stretch(copy.source) ||
        !is_stretch(copy.target))
        return add(copy.target, byte_runs(copy.target, pipeline));
    const Range from = byte_runs(copy.source, pipeline).front();
    const Range to = byte_runs(copy.target, pipeline).front();
    std::vector<Range> carried;
    for (uint64_t at = from.begin; at < from.end;) {
        const Range gap = source.written.first_gap({at, from.end}).value_or(Range{from.end, from.end});
        if (at < gap.begin)
            carried.push_back({to.begin + at - from.begin, to.begin + gap.begin - from.begin});
        at = gap.end;
    }
    add(copy.target, carried);
    target.offered.add(to);
    target.writer = source.writer;
}

void Coverage::follow_launch(const Command& command, const LaunchSite& site) {
    const Pipeline& pipeline = context_.pipeline;
    std::vector<size_t> open;
    for (size_t i = 0; i < site.arity(); ++i) {
        if (has_gaps(site.memory(i))) open.push_back(i);
    }
    if (open.empty()) return;
    const bool can_follow =
        site.kernel.code && has_meaningful_range(site) && volume(site.launch.range.global) > 0;
    if (can_follow) {
        Fingerprint question = reach_fingerprint(site, command.certain);
        for (const size_t i : open) question.add(memory_of(site.memory(i)->resource).generation);
        if (!answered_.insert(question)) return;
    }

    LaunchFacts facts{site.launch.range, site.facts()};
    std::vector<Footprint> footprints;
    if (can_follow && spent_ < coverage_work)
        footprints = find_footprints(site.kernel, facts, {{}, facts.range.global});
    std::vector<RangeSet> own_writes(site.arity());
    for (const size_t i : open) {
        const View& view = *site.memory(i);
        if (!site.kernel.parameters[i].usage.may_write) continue;
        if (footprints.empty() || !view.exact) {
            add(view, byte_runs(view, pipeline));
            continue;
        }
        for (Range& bytes : footprints[i].writes) {
            bytes = in_memory(bytes, view, pipeline);
            for (const size_t other : open) {
                if (&memory_of(site.memory(other)->resource) == &memory_of(view.resource))
                    own_writes[other].add(bytes);
            }
        }
    }
    if (footprints.empty()) {
        if (can_follow)
            context_.not_checked(
                "elements that later launches leave unwritten: the budget for footprints is spent");
        return;
    }
    if (command.certain) check_kernel_reads(site, facts, own_writes);
    for (const size_t i : open) {
        const View& view = *site.memory(i);
        if (!site.kernel.parameters[i].usage.may_write || !view.exact) continue;
        add(view, footprints[i].writes);
        Memory& memory = memory_of(view.resource);
        memory.offered.add(in_memory({0, bytes_of(view, pipeline)}, view, pipeline));
        memory.writer = {&site.step, &site.kernel, i, site.launch.range, footprints[i].writes.empty()};
    }
    spent_ += facts.work + 200;
}

void Coverage::check_kernel_reads(const LaunchSite& site, LaunchFacts& facts,
                                  const std::vector<RangeSet>& own_writes) {
    const auto is_partly_written = [&](size_t i) {
        if (!has_gaps(site.memory(i)) || !site.memory(i)->exact || !site.kernel.parameters[i].usage.may_read)
            return false;
        const Memory& memory = memory_of(site.memory(i)->resource);
        return memory.writer || memory.written.overlaps({0, saturated});
    };
    bool any = false;
    for (size_t i = 0; i < site.arity(); ++i) any |= is_partly_written(i);
    if (!any) return;
    const auto is_unwritten = [&](size_t i, const Span& place, bool in_first_pass, const Range& read) {
        if (!is_partly_written(i)) return false;
        const Memory& memory = memory_of(site.memory(i)->resource);
        const Range bytes = in_memory(read, *site.memory(i), context_.pipeline);
        const bool comes_first = in_first_pass &&
                                 place == site.kernel.parameters[i].usage.reads_old_contents &&
                                 std::ranges::none_of(facts.arguments, &ArgumentFacts::is_alias);
        return !memory.written.overlaps(bytes) && (comes_first || !own_writes[i].overlaps(bytes));
    };
    for (const ElementAccess& read : find_reads(site.kernel, facts, is_unwritten)) {
        const AnalysedLaunch launch(context_, site);
        const View& view = *site.memory(*read.parameter);
        report(warning("partly-written", read.span,
                       fmt::format("{} reads {}{}, but no step has written that part of '{}'",
                                   launch.name_of(read.work_item), launch.element_of(read),
                                   AnalysedLaunch::when(read), to_string(view, context_.pipeline)))
                   .note(fmt::format("'{}' is launched here", site.kernel.name), site.step.span),
               view);
    }
}

void Coverage::read_all(const Command& command, const View& view) {
    const Pipeline& pipeline = context_.pipeline;
    const Memory& memory = memory_of(view.resource);
    if (memory.is_whole || !memory.writer || !command.certain || !view.exact ||
        view.region.run_count() > most_runs_followed)
        return;
    const auto& image = pipeline.resources[view.resource].image;
    const uint64_t size = image ? image->format.pixel_bytes() : element_bytes_in(view, pipeline);
    for (const Range& run : byte_runs(view, pipeline)) {
        const auto gap = unwritten_elements(memory.written, run, size);
        if (!gap || !memory.offered.overlaps({gap->begin * size, gap->end * size})) continue;
        const char* const noun = image ? "pixel" : "element";
        const std::string which = gap->size() == 1
                                      ? fmt::format("{} {}", noun, gap->begin)
                                      : fmt::format("{}s {} to {}", noun, gap->begin, gap->end - 1);
        return report(warning("partly-written", view.span,
                              fmt::format("'{}' is read, but no step has written its {}",
                                          to_string(view, pipeline), which)),
                      view);
    }
}

void Coverage::report(Diagnostic problem, const View& view) {
    Memory& memory = memory_of(view.resource);
    const std::string& name = context_.pipeline.resources[view.resource].name.text;
    note_swap(problem, view, context_.pipeline);
    if (memory.writer) {
        memory.writer->explain(problem, name);
    } else {
        problem.help(fmt::format("write the rest of '{}' first, or give it an `init`", name));
    }
    // Whoever allows reads of what nothing has written means these too.
    if (!context_.allows("never-written")) context_.report(problem);
    memory.is_whole = true;
}

void Coverage::PartialWriter::explain(Diagnostic& problem, const std::string& name) const {
    problem.note(fmt::format("'{}' writes {} of it through '{}', with a global size of {}", kernel->name,
                             wrote_nothing ? "none" : "only a part", kernel->parameters[parameter].name,
                             to_string(range.global, range.dimensions)),
                 step->span);
    const auto* const missing =
        std::find_if(kernel->asks_for_id.begin() + range.dimensions, kernel->asks_for_id.end(),
                     [](const Span& place) { return static_cast<bool>(place); });
    const RangeForm form = std::get<RunStep>(step->action).form;
    if (missing != kernel->asks_for_id.end()) {
        const auto axis = missing - kernel->asks_for_id.begin();
        problem
            .note(fmt::format("it asks for an id in dimension {}, which is always 0 in this range", axis),
                  *missing)
            .help(axis == 1 ? "launch it over two dimensions, as in `global: [width, height]`"
                            : "launch it over three dimensions, as in `global: [width, height, depth]`");
    } else {
        problem.help(fmt::format("{}, or give '{}' an `init` if the rest is meant to stay as it is",
                                 form == RangeForm::groups
                                     ? "round the number of groups up, as `cdiv` and `cover` do"
                                     : "check the range and the kernel's limits",
                                 name));
    }
}

}  // namespace clpipe
