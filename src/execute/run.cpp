#include "execute/run.hpp"

#include <fmt/core.h>

namespace clpipe {

PhaseTimer::PhaseTimer(Run& run, std::string_view activity, std::string_view subject) : run_(run) {
    if (run.options.timed) phase_ = {fmt::format("{} {}", activity, subject), host_clock()};
}

PhaseTimer::~PhaseTimer() {
    if (!run_.options.timed) return;
    phase_.end = host_clock();
    const std::lock_guard lock(run_.phases_mutex);
    run_.record.phases.push_back(std::move(phase_));
}

Diagnostic StepPass::locate(Diagnostic diagnostic) const {
    if (!diagnostic.span) diagnostic.span = step->span;
    return in_calls(at_position(std::move(diagnostic), position), step->allow.calls);
}

void end_run_at(const StepPass& origin) {
    try {
        throw;
    } catch (const Failure& failure) {
        throw RunEnded(origin.locate(failure.diagnostic()));
    } catch (const DriverError& cause) {
        throw RunEnded(origin.locate(cause.describe(step_phrase(*origin.step))), true);
    } catch (const std::bad_alloc&) {
        throw RunEnded(origin.locate(
            error("out-of-host-memory", {}, step_phrase(*origin.step) + " ran out of host memory")
                .help("work on a slice at a time, in a loop")
                .exits(ExitStatus::broken)));
    }
}

std::string step_phrase(const Step& step) {
    return "step '" + step.label + "'";
}

uint64_t index_in_parent(const Region& region, uint64_t index) {
    uint64_t flat = 0;
    uint64_t stride = 1;
    for (size_t axis = region.ranges.size(); axis-- > 0;) {
        const Range& range = region.ranges[axis];
        flat += (range.begin + index % range.size()) * stride;
        index /= range.size();
        stride *= region.parent[axis];
    }
    return flat;
}

std::string element_name(const View& view, uint64_t index, const Pipeline& pipeline) {
    return pipeline.resources[view.slot].name.text +
           to_string(unflatten(index_in_parent(view.region, index),
                               pipeline.resources[view.resource].layout.shape));
}

View whole_view(const Pipeline& pipeline, ResourceId resource) {
    const Resource& declared = pipeline.resources[resource];
    return {resource, Slot(resource), Region::whole(declared.layout.shape), {}, true, declared.name.span};
}

}  // namespace clpipe
