#include "schedule/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "schedule/byte_history.hpp"
#include "schedule/queue_picker.hpp"
#include "schedule/written_edges.hpp"

namespace clpipe {
namespace {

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
        : pipeline_(pipeline),
          explain_(options.explain),
          explicit_(pipeline.order == Order::explicit_events),
          buffers_(pipeline.resources.size()),
          variables_(pipeline.programs.size(), ByteHistory(1)),
          written_(pipeline, options.explain),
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
        const bool has_written_edges = written_.concerns(step);
        if (has_written_edges) written_.find(step, placement_.edges);
        if (!needs_enqueue(command)) {
            if (has_written_edges) written_.pass_on(step, placement_.edges);
            placement_.edges.clear();
            return placement_;
        }

        placement_.ticket.serial = ++serial_;
        const bool on_device = command.stays_on_device();
        const auto* launch = std::get_if<Launch>(&command.work);
        const Kernel* kernel = launch != nullptr ? &pipeline_.kernels[launch->kernel] : nullptr;
        add_hazards(command, on_device);
        implied_.clear();
        for (const Touch& touch : command.touches) use_buffer(touch, kernel != nullptr);
        if (kernel != nullptr) use_variables(*kernel);
        const bool kernel_prints = kernel != nullptr && kernel->info->may_print;
        const bool prints = kernel_prints || std::holds_alternative<Print>(command.work);
        // The host waits for each `print`, so two of them need no edge.
        if (const Ticket& last = kernel_prints ? last_output_ : last_printf_; prints && last.serial != 0)
            placement_.edges.push_back({last, Reason::output});
        if (explain_) drop_repeated_edges(placement_.edges);
        // Uploads share the bus anyway, and a pipeline that needs one queue then opens only one.
        queues_.place(step.is_init ? 0 : on_device ? step.queue : std::nullopt, placement_);

        const Ticket& ticket = placement_.ticket;
        const uint64_t keep_from = explain_ ? 0 : explicit_ ? pass_start_ : saturated;
        for (const Touch& touch : command.touches) histories[touch.resource].record(touch, ticket, keep_from);
        for (const auto& [history, touch] : implied_)
            history->record(touch, ticket, explain_ ? 0 : saturated);
        if (kernel_prints) last_printf_ = ticket;
        if (prints && last_printf_.serial != 0) last_output_ = ticket;
        if (has_written_edges) written_.record(step, ticket, on_device && step.queue);
        return placement_;
    }

    std::vector<ByteHistory> histories;

private:
    bool needs_enqueue(const Command& command) const {
        if (const auto* print = std::get_if<Print>(&command.work))
            return print->source || last_printf_.serial != 0;
        return !std::holds_alternative<NoWork>(command.work);
    }

    /// Whatever came before a pass began or ended, the `init` fills included, is ordered as written.
    void follow_passes(const Command& command) {
        if (command.epoch == epoch_ && !in_inits_) return;
        epoch_ = command.epoch;
        in_inits_ = command.step->is_init;
        pass_start_ = serial_ + 1;
        written_.begin_pass(pass_start_);
    }

    void add_hazards(const Command& command, bool on_device) {
        hazards_.clear();
        for (const Touch& touch : command.touches) histories[touch.resource].find_hazards(touch, hazards_);
        if (explicit_) written_.extend_paths(!on_device, hazards_);
        for (const Hazard& hazard : hazards_) {
            placement_.edges.push_back(hazard.edge);
            if (explicit_ && on_device && hazard.exact && !written_.leads_to_latest(hazard.edge.from))
                placement_.races.push_back(hazard.edge);
        }
        if (!placement_.races.empty()) drop_repeated_edges(placement_.races);
    }

    /// A kernel gets a slice as a sub-buffer, but every other command goes through the buffer itself,
    /// and may map it. OpenCL leaves it undefined to use a buffer beside one of its sub-buffers
    /// (clCreateSubBuffer), or while any part of it is mapped, unless both sides only read. So such a
    /// command is ordered as if it touched the whole buffer.
    void use_buffer(Touch touch, bool is_launch) {
        std::optional<ByteHistory>& buffer = buffers_[touch.resource];
        if (!is_launch) {
            const Resource& resource = pipeline_.resources[touch.resource];
            if (resource.image || touch.bytes.size() == 0) return;
            const Range whole{0, resource.layout.bytes()};
            if (!buffer && touch.bytes.size() < whole.size()) buffer = histories[touch.resource];
            touch.bytes = whole;
            const bool is_next_row = buffer && !implied_.empty() && implied_.back().first == &*buffer &&
                                     implied_.back().second.writes == touch.writes;
            if (is_next_row) return;
        }
        if (buffer) use(*buffer, touch, Reason::same_buffer);
    }

    /// All the variables of a program count as one byte.
    void use_variables(const Kernel& kernel) {
        if (!kernel.info->may_read_variables && !kernel.info->may_write_variables) return;
        const Touch touch{.bytes = {0, 1}, .writes = kernel.info->may_write_variables};
        use(variables_[kernel.program], touch, Reason::program_variables);
    }

    void use(ByteHistory& history, const Touch& touch, Reason reason) {
        hazards_.clear();
        history.find_hazards(touch, hazards_);
        for (const Hazard& hazard : hazards_)
            placement_.edges.push_back({hazard.edge.from, reason, touch.resource});
        implied_.emplace_back(&history, touch);
    }

    const Pipeline& pipeline_;
    bool explain_;
    bool explicit_;
    /// By resource: its history as `use_buffer` sees it. Absent while that equals the one in `histories`.
    std::vector<std::optional<ByteHistory>> buffers_;
    /// By program.
    std::vector<ByteHistory> variables_;
    Ticket last_printf_;
    Ticket last_output_;
    WrittenEdges written_;
    QueuePicker queues_;
    uint64_t serial_ = 0;
    uint64_t epoch_ = 0;
    bool in_inits_ = true;
    uint64_t pass_start_ = 1;
    // Kept between calls only to save allocations.
    Placement placement_;
    std::vector<Hazard> hazards_;
    /// The command's touches of `buffers_` and `variables_`. They give edges, but never races.
    std::vector<std::pair<ByteHistory*, Touch>> implied_;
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
    if (edge.reason == Reason::program_variables) return "shares the variables of its program";
    if (edge.reason == Reason::output) return "prints after it";
    const Resource& resource = pipeline.resources[edge.resource];
    if (edge.reason == Reason::same_buffer)
        return fmt::format("shares '{}' with it, and a transfer holds the whole buffer", resource.name.text);
    const uint64_t size = resource.layout.type->size;
    const bool whole = edge.bytes.size() == resource.layout.bytes();
    const std::string part =
        whole ? "" : fmt::format("[{}:{}]", edge.bytes.begin / size, edge.bytes.end / size);
    return fmt::format("{} '{}{}' after it is {}",
                       edge.reason == Reason::read_after_write ? "reads" : "writes", resource.name.text, part,
                       edge.reason == Reason::write_after_read ? "read" : "written");
}

}  // namespace clpipe
