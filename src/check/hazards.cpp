// Two uses of the same elements, of which at least one writes: by two steps, by two arguments of a launch,
// or by the two sides of a copy.

#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>

#include "check/range_set.hpp"
#include "check/rules.hpp"
#include "kernel/footprint.hpp"

namespace clpipe {
namespace {

std::string edge_to_add(const Step& earlier, const Step& later) {
    if (earlier.has_id) {
        return later.after.empty()
                   ? fmt::format("add `after: [{}]` to {}", earlier.label, step_mention(later))
                   : fmt::format("add {} to the `after` of {}", earlier.label, step_mention(later));
    }
    return fmt::format("give {} an id, such as `id: first`, and add `after: [first]` to {}",
                       step_mention(earlier), step_mention(later));
}

/// The outermost call that has `step` inside but not `other`, which is where an `after` can go; or else
/// `step`.
const Step& as_seen_from(StepId other, const Step& step, const Pipeline& pipeline) {
    const Step* seen = &step;
    for (std::optional<StepId> id = step.parent; id && !pipeline.steps[*id].holds(other);
         id = pipeline.steps[*id].parent) {
        if (std::holds_alternative<CallStep>(pipeline.steps[*id].action)) seen = &pipeline.steps[*id];
    }
    return *seen;
}

Diagnostic missing_event(const Pipeline& pipeline, const Step& racing, const Edge& race) {
    const Step& step = as_seen_from(race.from.step, racing, pipeline);
    const Step& earlier = as_seen_from(racing.id, pipeline.steps[race.from.step], pipeline);
    const Resource& resource = pipeline.resources[race.resource];
    const std::string_view does = race.reason == Reason::read_after_write ? "reads" : "writes";
    const std::string_view did = race.reason == Reason::write_after_read ? "reads" : "writes";
    Diagnostic problem =
        error("missing-event", step.span,
              fmt::format("{} {} '{}', which {} {}, and nothing orders the two", step_mention(step), does,
                          resource.name.text, step_mention(earlier), did));
    const uint64_t size = resource.layout.type->size;
    problem
        .note(fmt::format("the other step {} elements {} to {}", did, race.bytes.begin / size,
                          (race.bytes.end - 1) / size),
              earlier.span)
        .help(edge_to_add(earlier, step));
    if (race.reason == Reason::write_after_read)
        problem.help("or, if the read should see the new data, " + edge_to_add(step, earlier));
    return problem.help("or remove `order: explicit`, and clpipe finds every edge itself");
}

/// Whether the launch certainly uses no byte through `other` that it writes through `written`.
bool keeps_apart(const LaunchSite& site, size_t written, size_t other) {
    if (!site.kernel.code || !has_meaningful_range(site) || volume(site.launch.range.global) == 0)
        return false;
    LaunchFacts facts{site.launch.range, site.facts()};
    const std::vector<Footprint> footprints = find_footprints(site.kernel, facts, {{}, facts.range.global});
    RangeSet writes;
    for (const Range& bytes : footprints[written].writes) writes.add(bytes);
    const auto is_written = [&](const Range& bytes) { return writes.overlaps(bytes); };
    return std::ranges::none_of(footprints[other].reads, is_written) &&
           std::ranges::none_of(footprints[other].writes, is_written);
}

void check_restrict(RuleContext& context, const LaunchSite& site, size_t written, size_t other) {
    const Parameter& writer = site.kernel.parameters[written];
    const Parameter& alias = site.kernel.parameters[other];
    const Span& use = alias.usage.read ? alias.usage.read : alias.usage.write;
    if (written == other || !use || (!writer.is_restrict && !alias.is_restrict) ||
        keeps_apart(site, written, other))
        return;
    const View& view = *site.memory(written);
    context.report(
        warning("restrict-alias", view.span,
                fmt::format("'{}' is bound to both '{}' and '{}', but '{}' is declared restrict",
                            to_string(view, context.pipeline), writer.name, alias.name,
                            writer.is_restrict ? writer.name : alias.name))
            .note(fmt::format("the {} writes through '{}'", site.kernel.noun(), writer.name),
                  writer.usage.write)
            .note(fmt::format("the result is undefined if it uses a written element through '{}' too",
                              alias.name),
                  use)
            .help("bind two buffers, or remove `restrict`"),
        view.resource);
}

/// One memory object under two names is legal without `restrict`; two objects over the same bytes are not.
/// A host function gets plain pointers.
void check_overlap(RuleContext& context, const LaunchSite& site, size_t written, size_t other) {
    const View& target = *site.memory(written);
    const View* view = site.memory(other);
    if (view == nullptr || view->resource != target.resource || !view->exact) return;
    const Range first = target.region.hull();
    const Range second = view->region.hull();
    if (!first.overlaps(second)) return;
    if (first == second || site.launch.on_host) return check_restrict(context, site, written, other);
    const Parameter& parameter = site.kernel.parameters[written];
    context.report(
        error("overlapping-arguments", target.span,
              fmt::format("'{}' is written while '{}' is also an argument, and they share elements {} to {}",
                          to_string(target, context.pipeline), to_string(*view, context.pipeline),
                          std::max(first.begin, second.begin), std::min(first.end, second.end) - 1))
            .note(fmt::format("the kernel writes through '{}'", parameter.name), parameter.usage.write)
            .note("OpenCL leaves overlapping sub-buffers undefined unless they are only read")
            .help("pass slices that do not overlap, or pass the whole buffer and an offset"),
        target.resource);
}

bool share_elements(const Region& a, const Region& b) {
    if (!a.hull().overlaps(b.hull())) return false;
    if (a.parent == b.parent) {
        return std::ranges::equal(a.ranges, b.ranges,
                                  [](const Range& x, const Range& y) { return x.overlaps(y); });
    }
    // One of the two is a flat slice. A rectangle of very many rows counts as having no gaps.
    constexpr uint64_t most_runs = 1 << 16;
    const Region& box = a.is_contiguous() ? b : a;
    const Range flat = (a.is_contiguous() ? a : b).hull();
    return box.run_count() > most_runs ||
           std::ranges::any_of(box.runs(), [&](const Range& run) { return run.overlaps(flat); });
}

}  // namespace

void check_races(RuleContext& context, const Step& step, const Placement& placement) {
    for (const Edge& race : placement.races)
        context.report(missing_event(context.pipeline, step, race), race.from.step);
    if (!placement.may_race || context.allows("missing-event")) return;
    context.left_to_run(
        fmt::format("missing events on '{}': clpipe knows only roughly which parts the steps use",
                    context.pipeline.resources[*placement.may_race].name.text));
}

void check_aliases(RuleContext& context, const LaunchSite& site) {
    for (size_t i = 0; i < site.arity(); ++i) {
        const Parameter& parameter = site.kernel.parameters[i];
        if (parameter.kind != Parameter::Kind::pointer || !parameter.usage.write) continue;
        if (site.memory(i) == nullptr || !site.memory(i)->exact) continue;
        for (size_t other = 0; other < site.arity(); ++other) check_overlap(context, site, i, other);
    }
}

void check_copy(RuleContext& context, const Copy& copy) {
    if (copy.source.resource != copy.target.resource || !copy.source.exact || !copy.target.exact) return;
    if (!share_elements(copy.source.region, copy.target.region)) return;
    context.report(
        error("overlapping-copy", copy.target.span,
              fmt::format("the target '{}' overlaps the source '{}'",
                          to_string(copy.target, context.pipeline), to_string(copy.source, context.pipeline)))
            .help("copy to a second buffer or image, and from there to the target")
            .note(driver_note(CL_MEM_COPY_OVERLAP)));
}

}  // namespace clpipe
