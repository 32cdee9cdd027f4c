#include "schedule/written_edges.hpp"

#include <utility>

namespace clpipe {

WrittenEdges::WrittenEdges(const Pipeline& pipeline, bool explain)
    : pipeline_(pipeline),
      explain_(explain),
      explicit_(pipeline.has_explicit_order()),
      steps_(pipeline.steps.size()),
      queue_tails_(pipeline.queues.size()) {
    for (const Step& step : pipeline.steps) {
        for (const StepId awaited : step.after) steps_[awaited].awaited = true;
    }
    for (const Step& step : pipeline.steps) {
        steps_[step.id].concerned = steps_[step.id].awaited || !step.after.empty() || step.queue ||
                                    (step.parent && steps_[*step.parent].concerned);
    }
}

void WrittenEdges::begin_pass(uint64_t serial) {
    pass_start_ = serial;
    nodes_.clear();
    if (explicit_) paths_.restart();
}

void WrittenEdges::find(const Step& step, std::vector<Edge>& edges) {
    ++calls_;
    predecessors_.clear();
    for (std::optional<StepId> id = step.id; id; id = pipeline_.steps[*id].parent) {
        if (pipeline_.steps[*id].after.empty()) continue;
        Event& waits = steps_[*id].waits;
        // What a block waits for lies outside it, so it cannot change while the walk stays inside.
        if (std::exchange(steps_[*id].last_call, calls_) + 1 != calls_) {
            waits.tickets.clear();
            waits.nodes.clear();
            for (const StepId awaited : pipeline_.steps[*id].after) {
                Event& done = steps_[awaited].done;
                for (const Ticket& ticket : done.tickets.tickets())
                    waits.tickets.add(ticket, explain_ ? 0 : saturated);
                if (!done.nodes.empty()) waits.nodes.push_back(joined(done));
            }
        }
        for (const Ticket& ticket : waits.tickets.tickets()) edges.push_back({ticket, Reason::after});
        if (!waits.nodes.empty()) predecessors_.push_back(joined(waits));
    }
    if (!step.queue || queue_tails_[*step.queue].serial == 0) return;
    edges.push_back({queue_tails_[*step.queue], Reason::named_queue});
    predecessors_.push_back(node_of(edges.back().from));
}

void WrittenEdges::pass_on(const Step& step, const std::vector<Edge>& edges) {
    for (const Edge& edge : edges) {
        add_to_events(step, edge.from, predecessors_);
        predecessors_.clear();
    }
}

void WrittenEdges::record(const Step& step, const Ticket& ticket, bool on_named_queue) {
    const EventPaths::Node node = node_of(ticket);
    add_to_events(step, ticket, {&node, 1});
    if (on_named_queue) queue_tails_[*step.queue] = ticket;
}

void WrittenEdges::add_to_events(const Step& step, const Ticket& ticket,
                                 std::span<const EventPaths::Node> nodes) {
    for (std::optional<StepId> id = step.id; id; id = pipeline_.steps[*id].parent) {
        Entry& entry = steps_[*id];
        if (!entry.awaited) continue;
        if (std::exchange(entry.pass_start, pass_start_) != pass_start_) {
            entry.done.nodes.clear();
            // The event of a single step is that of its latest pass.
            if (pipeline_.steps[*id].body() == nullptr) entry.done.tickets.clear();
        }
        entry.done.tickets.add(ticket, explain_ ? pass_start_ : saturated);
        if (!nodes_.empty()) entry.done.nodes.insert(entry.done.nodes.end(), nodes.begin(), nodes.end());
    }
}

void WrittenEdges::extend_paths(bool reads_back, std::span<const Hazard> writers) {
    predecessors_.push_back(last_read_back_);
    if (reads_back) {
        for (const Hazard& writer : writers) predecessors_.push_back(node_of(writer.edge.from));
    }
    nodes_.push_back(paths_.add(predecessors_));
    predecessors_.clear();
    if (reads_back) last_read_back_ = nodes_.back();
}

EventPaths::Node WrittenEdges::node_of(const Ticket& ticket) const {
    return nodes_.empty() || ticket.serial < pass_start_ ? 0 : nodes_[ticket.serial - pass_start_];
}

/// With a join, m steps that wait for n others cost m + n edges rather than m * n.
EventPaths::Node WrittenEdges::joined(Event& event) {
    if (event.nodes.size() > 1) event.nodes.assign(1, paths_.add(event.nodes));
    return event.nodes.front();
}

}  // namespace clpipe
