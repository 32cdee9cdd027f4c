#include <fmt/format.h>

#include "check/rules.hpp"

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

Diagnostic missing_event(const Pipeline& pipeline, const Step& step, const Edge& race) {
    const Step& earlier = pipeline.steps[race.from.step];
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

}  // namespace

void check_races(Inspection& inspection, const Step& step, const Placement& placement) {
    for (const Edge& race : placement.races)
        inspection.report(missing_event(inspection.pipeline, step, race), race.from.step);
}

}  // namespace clpipe
