#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "check/dry_walk.hpp"
#include "plan/plan.hpp"

namespace clpipe {
namespace {

/// Folds the commands of each step into one node.
/// Until `finish`, edges and wait lists hold indices into `nodes_`, whose first ones are the steps.
class Planner : public DryWalk {
public:
    explicit Planner(RuleContext& context)
        : DryWalk(context, {.explain = true}), reads_(pipeline_.steps.size()) {
        for (const Step& step : pipeline_.steps) nodes_.push_back(outline_of(step, pipeline_));
    }

    void placed(const Command& command, const Placement& placement) override {
        const auto* read = std::get_if<ReadBack>(&command.work);
        if (read != nullptr) return fold(node_of_read(*command.step, read->source.slot), command, placement);
        if (placement.ticket.serial != 0) fold(command.step->id, command, placement);
    }

    /// The dry run has reported these.
    void failed(const Diagnostic& /*diagnostic*/, const Step& /*step*/) override {}
    void opaque(const Step& step) override { make_uncertain(step); }

    bool begin_pass(WalkState& state) override {
        if (!context_.budget.admits_pass(state)) return false;
        const LoopPass& pass = state.loops().back();
        PlanNode& loop = nodes_[pass.loop->id];
        ++loop.count;
        pass_starts_[pass.loop->id] = placed_.size() + 1;
        const auto* counted = std::get_if<ForStep>(&pass.loop->action);
        if (counted != nullptr && pass.value.known())
            add_detail(loop.details, pipeline_.variables[counted->variable], to_string(pass.value));
        const bool device_decides = counted != nullptr ? !pass.passes : !reads_[pass.loop->id].empty();
        if (device_decides) make_uncertain(*pass.loop);
        return true;
    }

    bool finished(const Step& step, WalkState& /*state*/) override {
        PlanNode& node = nodes_[step.id];
        // Enqueues and passes are counted where they happen.
        if (!node.is_loop && !std::holds_alternative<RunStep>(step.action) && node.queues.empty())
            ++node.count;
        return true;
    }

    std::vector<PlanNode> finish() {
        number(pipeline_.body);
        for (PlanNode& node : nodes_) {
            for (PlanEdge& edge : node.edges) edge.from = nodes_[edge.from].number;
            std::ranges::stable_sort(node.edges, {}, &PlanEdge::from);
            std::set<uint32_t> numbers;
            for (const uint32_t awaited : node.waits) numbers.insert(nodes_[awaited].number);
            node.waits = numbers;
        }
        return gather(pipeline_.body);
    }

private:
    uint32_t node_of_read(const Step& step, Slot slot) {
        const auto [place, is_new] = reads_[step.id].emplace(slot, nodes_.size());
        if (is_new)
            nodes_.push_back(
                {.step = &step, .kind = "read", .title = "read " + pipeline_.resources[slot].name.text});
        return place->second;
    }

    void fold(uint32_t index, const Command& command, const Placement& placement) {
        placed_.push_back(index);
        PlanNode& node = nodes_[index];
        ++node.count;
        node.certain = node.certain && command.certain;
        if (!command.repeated) add_execution(node, command, pipeline_);
        node.queues.insert(placement.ticket.queue);
        for (const Ticket& awaited : placement.waits) node.waits.insert(placed_[awaited.serial - 1]);
        for (const Edge& edge : placement.edges) fold_edge(node, edge);
    }

    void fold_edge(PlanNode& node, const Edge& edge) {
        const uint32_t from = placed_[edge.from.serial - 1];
        const bool earlier_pass = is_from_earlier_pass(*node.step, edge.from);
        const auto [place, is_new] =
            edges_.try_emplace({placed_.back(), from, edge.reason, earlier_pass}, node.edges.size());
        if (is_new) node.edges.push_back({from, edge.reason, earlier_pass, {}, describe(edge, pipeline_)});
        if (edge.has_resource()) node.edges[place->second].resources.insert(edge.resource);
    }

    bool is_inside(StepId step, StepId loop) const {
        for (std::optional<StepId> at = step; at; at = pipeline_.steps[*at].parent) {
            if (*at == loop) return true;
        }
        return false;
    }

    bool is_from_earlier_pass(const Step& step, const Ticket& from) const {
        for (std::optional<StepId> at = step.id; at; at = pipeline_.steps[*at].parent) {
            const auto start = pass_starts_.find(*at);
            if (start != pass_starts_.end() && from.serial < start->second && is_inside(from.step, *at))
                return true;
        }
        return false;
    }

    void make_uncertain(const Step& step) {
        if (!std::exchange(nodes_[step.id].certain, false) || step.body() == nullptr) return;
        for (const StepId inner : *step.body()) make_uncertain(pipeline_.steps[inner]);
    }

    /// An `until` reads after its body; every other step reads first.
    bool reads_last(StepId id) const {
        const auto* loop = std::get_if<DoStep>(&pipeline_.steps[id].action);
        return loop != nullptr && loop->until_test;
    }

    void number(const Block& block) {
        for (const StepId id : block) {
            const auto number_reads = [&] {
                for (const auto& [slot, read] : reads_[id]) nodes_[read].number = ++numbered_;
            };
            if (!reads_last(id)) number_reads();
            if (!nodes_[id].queues.empty()) nodes_[id].number = ++numbered_;
            if (const Block* body = pipeline_.steps[id].body()) number(*body);
            if (reads_last(id)) number_reads();
        }
    }

    std::vector<PlanNode> gather(const Block& block) {
        std::vector<PlanNode> gathered;
        for (const StepId id : block) {
            PlanNode& node = nodes_[id];
            if (const Block* body = node.step->body()) node.body = gather(*body);
            for (const auto& [slot, read] : reads_[id])
                (reads_last(id) ? node.body : gathered).push_back(std::move(nodes_[read]));
            gathered.push_back(std::move(node));
        }
        return gathered;
    }

    std::vector<PlanNode> nodes_;
    /// By step: from the slot that it reads back to that read's node.
    std::vector<std::map<uint32_t, uint32_t>> reads_;
    /// By serial, less one: the node.
    std::vector<uint32_t> placed_;
    /// By loop: the serial that its latest pass began with.
    std::map<StepId, uint64_t> pass_starts_;
    /// From a node, the node that it follows, the reason and `from_earlier_pass`, to an index into its edges.
    std::map<std::tuple<uint32_t, uint32_t, Reason, bool>, size_t> edges_;
    uint32_t numbered_ = 0;
};

}  // namespace

Plan make_plan(const Pipeline& pipeline, const DeviceProfile& device) {
    Diagnostics already_reported;
    RuleContext context(pipeline, device, already_reported);
    Planner planner(context);
    walk(pipeline, planner);
    return {pipeline, device, planner.finish()};
}

}  // namespace clpipe
