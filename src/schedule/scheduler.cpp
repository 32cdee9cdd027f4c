#include "schedule/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/overloaded.hpp"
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

/// How a command gets at a part of a buffer.
enum class Approach { sub_buffer, buffer, mapping };

Approach approach_of(const Command& command, const Touch& touch) {
    return std::visit(
        Overloaded{
            [](const Launch& launch) { return launch.on_host ? Approach::mapping : Approach::sub_buffer; },
            [](const OneOf<NoWork, Copy> auto&) { return Approach::buffer; },
            [&](const OneOf<Fill, Save, Print, Expect, ReadBack> auto&) {
                return touch.bytes.size() < least_mapped_bytes ? Approach::buffer : Approach::mapping;
            },
        },
        command.work);
}

}  // namespace

class Scheduler::State {
    /// The commands that have used something which is ordered as a whole.
    struct Users {
        TicketSet readers;
        TicketSet writers;

        void clear() {
            readers.clear();
            writers.clear();
        }
    };

public:
    State(const Pipeline& pipeline, SchedulerOptions options)
        : pipeline_(pipeline),
          explain_(options.explain),
          explicit_(pipeline.has_explicit_order()),
          part_users_(pipeline.resources.size()),
          variables_(pipeline.programs.size()),
          filled_fields_(explicit_ ? pipeline.steps.size() : 0),
          written_(pipeline, options.explain),
          queues_(options.queues, pipeline.queues.size()) {
        histories_.reserve(pipeline.resources.size());
        for (const Resource& resource : pipeline.resources)
            histories_.emplace_back(resource.broken ? 0 : resource.layout.bytes());
    }

    const Placement& place(const Command& command) {
        const Step& step = *command.step;
        placement_.waits.clear();
        placement_.edges.clear();
        placement_.races.clear();
        placement_.may_race.reset();
        placement_.ticket = {0, 0, step.id};
        follow_passes(command);
        const bool has_written_edges = written_.concerns(step);
        if (has_written_edges) written_.find(step, placement_.edges);
        const bool on_device = command.stays_on_device();
        if (!on_device && !needs_enqueue(command)) {
            if (has_written_edges) written_.pass_on(step, placement_.edges);
            placement_.edges.clear();
            return placement_;
        }

        placement_.ticket.serial = ++serial_;
        const auto* launch = std::get_if<Launch>(&command.work);
        const Kernel* kernel = launch != nullptr ? &pipeline_.kernels[launch->kernel] : nullptr;
        touches_ = command.touches;
        for (Touch& touch : touches_) touch.resource = pipeline_.memory_of(touch.resource);
        add_hazards(command, on_device);
        joins_.clear();
        for (const Touch& touch : touches_) use_part(command, touch);
        if (kernel != nullptr) use_variables(*kernel);
        const bool kernel_prints = kernel != nullptr && !launch->on_host && kernel->info->may_print;
        const bool prints = kernel_prints || (launch != nullptr && launch->on_host) ||
                            std::holds_alternative<Print>(command.work);
        // The host waits for each `print` and each host function, so two of them need no edge.
        if (const Ticket& last = kernel_prints ? last_output_ : last_printf_; prints && last.serial != 0)
            placement_.edges.push_back({last, Reason::output});
        if (explain_) drop_repeated_edges(placement_.edges);
        // Uploads share the bus anyway, and a pipeline that needs one queue then opens only one.
        queues_.place(step.is_init && !step.parent ? 0 : on_device ? step.queue : std::nullopt, placement_);

        const Ticket& ticket = placement_.ticket;
        const uint64_t keep_from = explain_ ? 0 : explicit_ ? pass_start_ : saturated;
        for (const Touch& touch : touches_) histories_[touch.resource].record(touch, ticket, keep_from);
        for (TicketSet* users : joins_) users->add(ticket, saturated);
        if (kernel_prints) last_printf_ = ticket;
        if (prints && last_printf_.serial != 0) last_output_ = ticket;
        if (has_written_edges) written_.record(step, ticket, on_device && step.queue);
        return placement_;
    }

private:
    bool needs_enqueue(const Command& command) const {
        return std::visit(
            Overloaded{
                [](const NoWork&) { return false; },
                [&](const Print& print) { return print.source || last_printf_.serial != 0; },
                [](const OneOf<Launch, Fill, Copy, Save, Expect, ReadBack> auto&) { return true; },
            },
            command.work);
    }

    /// Whatever came before a pass began or ended, the `init` fills included, is ordered as written.
    void follow_passes(const Command& command) {
        if (command.epoch == epoch_ && !in_inits_) return;
        epoch_ = command.epoch;
        in_inits_ = command.step->is_init && !command.step->parent;
        pass_start_ = serial_ + 1;
        written_.begin_pass(pass_start_);
    }

    void add_hazards(const Command& command, bool on_device) {
        hazards_.clear();
        for (const Touch& touch : touches_) histories_[touch.resource].find_hazards(touch, hazards_);
        if (explicit_) written_.extend_paths(!on_device, hazards_);
        if (const auto* fill = std::get_if<Fill>(&command.work); explicit_ && fill != nullptr)
            filled_fields_[command.step->id] = bytes_in_element(fill->target, pipeline_);
        for (const Hazard& hazard : hazards_) {
            placement_.edges.push_back(hazard.edge);
            if (explicit_ && on_device) judge_race(hazard);
        }
        if (!placement_.races.empty()) drop_repeated_edges(placement_.races);
    }

    /// The two fill different fields, or are on the two sides of an `else`, which a dry run may both visit.
    bool cannot_collide(StepId earlier, StepId later) const {
        const std::optional<Range>& field = filled_fields_[earlier];
        if (field && filled_fields_[later] && !field->overlaps(*filled_fields_[later])) return true;
        for (const Step* at = &pipeline_.steps[later]; at->parent; at = &pipeline_.steps[*at->parent]) {
            if (at->is_else && earlier > *at->parent && earlier < at->id) return true;
        }
        return false;
    }

    void judge_race(const Hazard& hazard) {
        const Ticket& earlier = hazard.edge.from;
        if (earlier.serial < pass_start_ || cannot_collide(earlier.step, placement_.ticket.step)) return;
        if (pipeline_.order_between(earlier.step, placement_.ticket.step) == Order::inferred) return;
        if (hazard.exactness != Exactness::merged && written_.leads_to_latest(earlier)) return;
        if (hazard.exactness == Exactness::exact) {
            placement_.races.push_back(hazard.edge);
        } else {
            placement_.may_race = hazard.edge.resource;
        }
    }

    /// Unless both sides only read, OpenCL leaves it undefined to use a buffer beside one of its sub-buffers
    /// (clCreateSubBuffer), or while any part of it is mapped (clEnqueueMapBuffer). So separate parts may be
    /// used together only by two kernels, or by two transfers that map nothing. A use of the whole buffer
    /// needs nothing here, since it has a hazard with every part.
    void use_part(const Command& command, const Touch& touch) {
        std::array<Users, 3>& by_approach = part_users_[touch.resource];
        if (touch.bytes.size() == histories_[touch.resource].size()) {
            if (touch.writes && has_part_users_) std::ranges::for_each(by_approach, &Users::clear);
            return;
        }
        const std::optional<ImageInfo>& image = pipeline_.resources[touch.resource].image;
        if ((image && image->kind != ImageKind::image1d_buffer) || touch.bytes.size() == 0) return;
        has_part_users_ = true;
        const Approach approach = approach_of(command, touch);
        Users& own = by_approach[static_cast<size_t>(approach)];
        if (!join(own, touch.writes)) return;
        for (const Users& others : by_approach) {
            if (&others != &own || approach == Approach::mapping)
                follow(others, touch.writes, Reason::same_buffer, touch.resource);
        }
    }

    void use_variables(const Kernel& kernel) {
        const bool writes = kernel.info->may_write_variables;
        if (!writes && !kernel.info->may_read_variables) return;
        Users& users = variables_[kernel.program];
        follow(users, writes, Reason::program_variables, {});
        if (writes) users.clear();
        join(users, writes);
    }

    void follow(const Users& users, bool writes, Reason reason, ResourceId resource) {
        for (const Ticket& writer : users.writers.tickets())
            placement_.edges.push_back({writer, reason, resource});
        if (!writes) return;
        for (const Ticket& reader : users.readers.tickets())
            placement_.edges.push_back({reader, reason, resource});
    }

    /// False when the command has just joined them, as for the next row of a rectangle.
    bool join(Users& users, bool writes) {
        TicketSet* side = writes ? &users.writers : &users.readers;
        if (!joins_.empty() && joins_.back() == side) return false;
        joins_.push_back(side);
        return true;
    }

    const Pipeline& pipeline_;
    bool explain_;
    bool explicit_;
    /// Both by resource. The users of its parts are by `Approach`, and go back to the last write of the
    /// whole.
    std::vector<ByteHistory> histories_;
    std::vector<std::array<Users, 3>> part_users_;
    bool has_part_users_ = false;
    /// By program.
    std::vector<Users> variables_;
    /// By step, under explicit order: the bytes of each element that its latest fill wrote.
    std::vector<std::optional<Range>> filled_fields_;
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
    /// The command's, with the buffer in place of any image over it.
    std::vector<Touch> touches_;
    std::vector<Hazard> hazards_;
    /// The sets that the command enters once it has its ticket.
    std::vector<TicketSet*> joins_;
};

Scheduler::Scheduler(const Pipeline& pipeline, SchedulerOptions options)
    : state_(std::make_unique<State>(pipeline, options)) {}

Scheduler::~Scheduler() = default;

const Placement& Scheduler::place(const Command& command) {
    return state_->place(command);
}

std::string describe(const Edge& edge, const Pipeline& pipeline) {
    const auto name = [&] { return pipeline.resources[edge.resource].name.text; };
    const auto part = [&] {
        const ArrayLayout& layout = pipeline.resources[edge.resource].layout;
        if (edge.bytes.size() == layout.bytes()) return name();
        return fmt::format("{}[{}:{}]", name(), edge.bytes.begin / layout.type->size,
                           edge.bytes.end / layout.type->size);
    };
    switch (edge.reason) {
        case Reason::read_after_write: return fmt::format("reads '{}' after it is written", part());
        case Reason::write_after_read: return fmt::format("writes '{}' after it is read", part());
        case Reason::write_after_write: return fmt::format("writes '{}' after it is written", part());
        case Reason::after: return "lists it in `after`";
        case Reason::same_buffer:
            return fmt::format("shares '{}' with it, and a transfer holds the whole buffer", name());
        case Reason::program_variables: return "shares the variables of its program";
        case Reason::output: return "prints after it";
        case Reason::named_queue: break;
    }
    return fmt::format("follows it on the queue '{}'",
                       pipeline.queues[pipeline.steps[edge.from.step].queue.value_or(0)]);
}

}  // namespace clpipe
