#include "schedule/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "schedule/byte_history.hpp"
#include "schedule/event_paths.hpp"
#include "schedule/queue_picker.hpp"
#include "schedule/written_edges.hpp"

namespace clpipe {
namespace {

bool needs_enqueue(const Command& command) {
    const auto* print = std::get_if<Print>(&command.work);
    return !std::holds_alternative<NoWork>(command.work) && (print == nullptr || print->source);
}

bool stays_on_device(const Command& command) {
    return std::holds_alternative<Launch>(command.work) || std::holds_alternative<Fill>(command.work) ||
           std::holds_alternative<Copy>(command.work);
}

/// Keeps the first edge from each command, which is a written one if there is any, and widens it
/// over the other stretches of the same hazard.
void drop_repeated_edges(std::vector<Edge>& edges) {
    std::stable_sort(edges.begin(), edges.end(),
                     [](const Edge& a, const Edge& b) { return a.from.serial < b.from.serial; });
    size_t kept = 0;
    for (const Edge& edge : edges) {
        if (kept == 0 || edges[kept - 1].from.serial != edge.from.serial) {
            edges[kept++] = edge;
        } else if (Edge& first = edges[kept - 1];
                   first.reason == edge.reason && first.resource == edge.resource) {
            first.bytes = {std::min(first.bytes.begin, edge.bytes.begin),
                           std::max(first.bytes.end, edge.bytes.end)};
        }
    }
    edges.resize(kept);
}

}  // namespace

class Scheduler::State {
public:
    State(const Pipeline& pipeline, SchedulerOptions options)
        : explain_(options.explain),
          explicit_(pipeline.order == Order::explicit_events),
          written_(pipeline),
          queues_(options.queues, pipeline.queues.size()) {
        histories.reserve(pipeline.resources.size());
        for (const Resource& resource : pipeline.resources)
            histories.emplace_back(resource.broken ? 0 : resource.layout.bytes());
    }

    const Placement& place(const Command& command) {
        const Step& step = *command.step;
        placement_.waits.clear();
        placement_.edges.clear();
        placement_.races.clear();
        placement_.ticket = {0, 0, step.id};
        follow_passes(command);
        if (written_.concerns(step)) written_.find(step, placement_.edges);
        if (!needs_enqueue(command)) return pass_edges_on(step);

        placement_.ticket.serial = ++serial_;
        add_hazards(command);
        if (explain_) drop_repeated_edges(placement_.edges);
        const bool on_device = stays_on_device(command);
        // Uploads share the bus anyway, and a pipeline that needs one queue then opens only one.
        queues_.place(step.is_init ? 0 : on_device ? step.queue : std::nullopt, placement_);
        record(command, on_device);
        return placement_;
    }

    std::vector<ByteHistory> histories;

private:
    /// Whatever came before a pass began or ended, the `init` fills included, is ordered as written.
    void follow_passes(const Command& command) {
        if (command.epoch == epoch_ && !in_inits_) return;
        epoch_ = command.epoch;
        in_inits_ = command.step->is_init;
        pass_start_ = serial_ + 1;
        if (explicit_) paths_.restart(pass_start_);
    }

    /// Whoever waits for a step that did nothing still waits for what that step would have.
    const Placement& pass_edges_on(const Step& step) {
        for (const Edge& edge : placement_.edges) written_.record(step, edge.from, pass_start_);
        placement_.edges.clear();
        return placement_;
    }

    void add_hazards(const Command& command) {
        hazards_.clear();
        for (const Touch& touch : command.touches) histories[touch.resource].find_hazards(touch, hazards_);
        const bool needs_path = explicit_ && stays_on_device(command);
        if (explicit_) extend_paths(!needs_path);
        for (const Hazard& hazard : hazards_) {
            const bool races = needs_path && hazard.exact && !paths_.leads_to_latest(hazard.edge.from.serial);
            (races ? placement_.races : placement_.edges).push_back(hazard.edge);
        }
        if (!placement_.races.empty()) drop_repeated_edges(placement_.races);
    }

    /// The host waits for a read-back, so every later command comes after it and after its writers.
    void extend_paths(bool reads_back) {
        predecessors_.assign(1, last_read_back_);
        for (const Edge& edge : placement_.edges) predecessors_.push_back(edge.from.serial);
        if (reads_back) {
            for (const Hazard& hazard : hazards_) predecessors_.push_back(hazard.edge.from.serial);
            last_read_back_ = serial_;
        }
        paths_.add(predecessors_);
    }

    void record(const Command& command, bool on_device) {
        const Ticket& ticket = placement_.ticket;
        const uint64_t keep_from = explain_ ? 0 : explicit_ ? pass_start_ : saturated;
        for (const Touch& touch : command.touches)
            histories[touch.resource].record(touch, ticket, !placement_.races.empty(), keep_from);
        if (!written_.concerns(*command.step)) return;
        written_.record(*command.step, ticket, pass_start_);
        if (on_device) written_.record_on_queue(*command.step, ticket);
    }

    bool explain_;
    bool explicit_;
    WrittenEdges written_;
    QueuePicker queues_;
    EventPaths paths_;
    uint64_t serial_ = 0;
    uint64_t epoch_ = 0;
    bool in_inits_ = true;
    uint64_t pass_start_ = 1;
    uint64_t last_read_back_ = 0;
    // Kept between calls only to save allocations.
    Placement placement_;
    std::vector<Hazard> hazards_;
    std::vector<uint64_t> predecessors_;
};

Scheduler::Scheduler(const Pipeline& pipeline, SchedulerOptions options)
    : state_(std::make_unique<State>(pipeline, options)) {}

Scheduler::~Scheduler() = default;

const Placement& Scheduler::place(const Command& command) {
    return state_->place(command);
}

std::optional<StepId> Scheduler::last_writer(ResourceId resource, uint64_t byte) const {
    return state_->histories[resource].last_writer(byte);
}

std::string describe(const Edge& edge, const Pipeline& pipeline) {
    if (edge.reason == Reason::after) return "lists it in `after`";
    if (edge.reason == Reason::named_queue) {
        return fmt::format("follows it on the queue '{}'",
                           pipeline.queues[pipeline.steps[edge.from.step].queue.value_or(0)]);
    }
    const Resource& resource = pipeline.resources[edge.resource];
    const uint64_t size = resource.layout.type->size;
    const bool whole = edge.bytes.size() == resource.layout.bytes();
    const std::string part =
        whole ? "" : fmt::format("[{}:{}]", edge.bytes.begin / size, edge.bytes.end / size);
    return fmt::format("{} '{}{}' after it is {}",
                       edge.reason == Reason::read_after_write ? "reads" : "writes", resource.name.text, part,
                       edge.reason == Reason::write_after_read ? "read" : "written");
}

}  // namespace clpipe
