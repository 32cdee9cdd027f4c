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

}  // namespace

void check_races(Inspection& inspection, const Step& step, const Placement& placement) {
    for (const Edge& race : placement.races) {
        const Step& earlier = inspection.pipeline.steps[race.from.step];
        const std::string& name = inspection.pipeline.resources[race.resource].name.text;
        const std::string_view does = race.reason == Reason::read_after_write ? "reads" : "writes";
        const std::string_view did = race.reason == Reason::write_after_read ? "reads" : "writes";
        inspection.report(error("missing-event", step.span,
                                fmt::format("{} {} '{}', which {} {}, and nothing orders the two",
                                            step_mention(step), does, name, step_mention(earlier), did))
                              .note(fmt::format("{} {} bytes {} to {} of it", step_mention(earlier), did,
                                                race.bytes.begin, race.bytes.end - 1),
                                    earlier.span)
                              .help(edge_to_add(earlier, step))
                              .help("or remove `order: explicit`, and clpipe finds every edge itself"),
                          earlier.id);
    }
}

}  // namespace clpipe
