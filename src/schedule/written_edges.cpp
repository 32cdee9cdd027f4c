#include "schedule/written_edges.hpp"

namespace clpipe {

WrittenEdges::WrittenEdges(const Pipeline& pipeline)
    : pipeline_(pipeline), steps_(pipeline.steps.size()), queue_tails_(pipeline.queues.size()) {
    for (const Step& step : pipeline.steps) {
        for (const StepId awaited : step.after) steps_[awaited].awaited = true;
    }
    for (const Step& step : pipeline.steps) {
        steps_[step.id].concerned = steps_[step.id].awaited || !step.after.empty() || step.queue ||
                                    (step.parent && steps_[*step.parent].concerned);
    }
}

void WrittenEdges::find(const Step& step, std::vector<Edge>& edges) const {
    for (std::optional<StepId> id = step.id; id; id = pipeline_.steps[*id].parent) {
        for (const StepId awaited : pipeline_.steps[*id].after) {
            for (const Ticket& ticket : steps_[awaited].tickets.tickets())
                edges.push_back({ticket, Reason::after});
        }
    }
    if (step.queue && queue_tails_[*step.queue].serial != 0)
        edges.push_back({queue_tails_[*step.queue], Reason::named_queue});
}

void WrittenEdges::record(const Step& step, const Ticket& ticket, uint64_t pass_start) {
    for (std::optional<StepId> id = step.id; id; id = pipeline_.steps[*id].parent) {
        Event& event = steps_[*id];
        if (!event.awaited) continue;
        // The event of a single step is that of its latest pass.
        if (event.pass_start != pass_start && pipeline_.steps[*id].body() == nullptr) event.tickets.clear();
        event.pass_start = pass_start;
        event.tickets.add(ticket, pass_start);
    }
}

void WrittenEdges::record_on_queue(const Step& step, const Ticket& ticket) {
    if (step.queue) queue_tails_[*step.queue] = ticket;
}

}  // namespace clpipe
