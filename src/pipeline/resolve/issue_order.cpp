#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>
#include <set>

#include "pipeline/resolve/steps.hpp"

namespace clpipe {
namespace {

struct Precedence {
    /// A position in the block.
    size_t first = 0;
    const char* reason = "";
};

/// For each position in a block, what has to be issued before it.
using Precedences = std::vector<std::vector<Precedence>>;

/// Stays as near to the written order as it can. It is short if there is a cycle.
std::vector<size_t> topological_order(const Precedences& before) {
    std::vector<std::vector<size_t>> followers(before.size());
    std::vector<size_t> missing(before.size());
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t i = 0; i < before.size(); ++i) {
        for (const Precedence& each : before[i]) followers[each.first].push_back(i);
        missing[i] = before[i].size();
        if (missing[i] == 0) ready.push(i);
    }
    std::vector<size_t> order;
    while (!ready.empty()) {
        order.push_back(ready.top());
        ready.pop();
        for (const size_t follower : followers[order.back()]) {
            if (--missing[follower] == 0) ready.push(follower);
        }
    }
    return order;
}

/// Adds a note for each link of a cycle among the positions that `order` lacks.
Diagnostic spell_out_cycle(Diagnostic cycle, const Pipeline& pipeline, const Block& block,
                           const Precedences& before, const std::vector<size_t>& order) {
    std::vector<bool> placed(block.size());
    for (const size_t position : order) placed[position] = true;
    const auto blocker = [&](size_t position) -> const Precedence& {
        return *std::find_if(before[position].begin(), before[position].end(),
                             [&](const Precedence& p) { return !placed[p.first]; });
    };
    size_t start = std::find(placed.begin(), placed.end(), false) - placed.begin();
    for (std::vector<bool> seen(block.size()); !seen[start]; start = blocker(start).first) seen[start] = true;

    cycle.span = pipeline.steps[block[start]].span;
    cycle.message += pipeline.steps[block[start]].label;
    constexpr size_t most_links_shown = 20;
    size_t at = start;
    do {
        const Step& step = pipeline.steps[block[at]];
        const Step& awaited = pipeline.steps[block[blocker(at).first]];
        cycle.message += " -> " + awaited.label;
        cycle.note(fmt::format("'{}' waits for '{}' {}", step.label, awaited.label, blocker(at).reason),
                   at == start ? Span{} : step.span);
        at = blocker(at).first;
    } while (at != start && cycle.remarks.size() < most_links_shown);
    return cycle;
}

/// Gives `cycle`, spelled out, if there is one.
std::optional<Diagnostic> reorder(const Pipeline& pipeline, Block& block, const Precedences& before,
                                  const Diagnostic& cycle) {
    const std::vector<size_t> order = topological_order(before);
    if (order.size() < block.size()) return spell_out_cycle(cycle, pipeline, block, before, order);
    const Block written = block;
    for (size_t i = 0; i < order.size(); ++i) block[i] = written[order[i]];
    return std::nullopt;
}

/// What a step and the steps inside it involve.
struct Footprint {
    Dependencies needs;
    std::vector<StepId> after;
    std::set<uint32_t> queues;
    bool reads_back = false;
    bool changes_host_state = false;

    Footprint(Pipeline& pipeline, StepId outermost) {
        const Step* call = nullptr;
        for (Step& step :
             std::span(pipeline.steps).subspan(outermost, pipeline.steps[outermost].descendants + 1)) {
            collect_dependencies(step.condition, needs);
            for_each_expression(step.action, [&](Expr& expr, const std::vector<Name>&) {
                collect_dependencies(expr, needs);
            });
            after.insert(after.end(), step.after.begin(), step.after.end());
            if (step.queue) queues.insert(*step.queue);
            reads_back = reads_back || step.role() == Step::Role::output || step.role() == Step::Role::check;
            // Of what a called file changes, the caller can see only the names that it has bound.
            const auto* swap = std::get_if<SwapStep>(&step.action);
            const bool is_seen = call == nullptr || !call->holds(step.id) ||
                                 (swap != nullptr && std::min(swap->first, swap->second) <
                                                         std::get<CallStep>(call->action).first_own);
            changes_host_state = changes_host_state || (is_seen && step.role() == Step::Role::host_state);
            if (std::holds_alternative<CallStep>(step.action) && (call == nullptr || !call->holds(step.id)))
                call = &step;
        }
        // The call names the resource that each of these is a slice of.
        std::erase_if(needs.resources, [](uint32_t slot) { return slot >= first_slice_slot; });
    }
};

/// Keeps the written order between a fence and every other step of one kind.
class Fences {
public:
    void add(size_t position, bool is_fence, const char* reason, std::vector<Precedence>& before) {
        if (last_) before.push_back({*last_, reason});
        if (!is_fence) return since_.push_back(position);
        for (const size_t earlier : since_) before.push_back({earlier, reason});
        since_.clear();
        last_ = position;
    }

private:
    std::optional<size_t> last_;
    std::vector<size_t> since_;
};

Precedences precedences_in(Pipeline& pipeline, const Block& block) {
    const std::optional<StepId> owner = pipeline.steps[block.front()].parent;
    Precedences before(block.size());
    Fences host_state;
    Fences read_backs;
    std::map<uint32_t, Fences> by_resource;
    std::map<uint32_t, Fences> by_queue;
    for (size_t i = 0; i < block.size(); ++i) {
        const Footprint footprint(pipeline, block[i]);
        for (std::optional<StepId> target : footprint.after) {
            while (target && pipeline.steps[*target].parent != owner) target = pipeline.steps[*target].parent;
            if (!target || *target == block[i]) continue;
            before[i].push_back(
                {static_cast<size_t>(std::lower_bound(block.begin(), block.end(), *target) - block.begin()),
                 "by `after`"});
        }
        for (const uint32_t queue : footprint.queues)
            by_queue[queue].add(i, true, "on their queue", before[i]);
        host_state.add(i, footprint.changes_host_state, "because `swap`, `set` and `break` keep their place",
                       before[i]);
        constexpr const char* as_written = "because steps that read data back keep their place";
        if (footprint.reads_back) read_backs.add(i, true, as_written, before[i]);
        for (const uint32_t slot : footprint.needs.resources)
            by_resource[pipeline.memory_of(ResourceId(slot))].add(i, footprint.reads_back, as_written,
                                                                  before[i]);
    }
    return before;
}

}  // namespace

void order_inits(Pipeline& pipeline, Block& inits, Diagnostics& diagnostics) {
    std::map<uint32_t, size_t> position_of;
    for (size_t i = 0; i < inits.size(); ++i) {
        if (const auto* fill = std::get_if<FillDecl>(&pipeline.steps[inits[i]].action))
            position_of[pipeline.memory_of(ResourceId(fill->target->slot))] = i;
    }
    Precedences before(inits.size());
    for (size_t i = 0; i < inits.size(); ++i) {
        const Footprint footprint(pipeline, inits[i]);
        for (const uint32_t slot : footprint.needs.resources) {
            const auto read = position_of.find(pipeline.memory_of(ResourceId(slot)));
            if (read != position_of.end() && read->second != i)
                before[i].push_back({read->second, "to read its data"});
        }
    }
    if (auto cycle =
            reorder(pipeline, inits, before, error("declaration-cycle", {}, "a cycle of declarations: "))) {
        diagnostics.add(cycle->help("give one of them data that does not depend on the others"));
    }
}

void order_block(Pipeline& pipeline, Block& block, Diagnostics& diagnostics) {
    bool waits_for_later = false;
    for (const StepId id : block) {
        Step& step = pipeline.steps[id];
        for (const StepId awaited : step.after) waits_for_later = waits_for_later || awaited > id;
        // The steps of a call are in their order already.
        if (Block* body = step.body(); body != nullptr && !std::holds_alternative<CallStep>(step.action))
            order_block(pipeline, *body, diagnostics);
    }
    if (!waits_for_later) return;
    if (auto cycle = reorder(pipeline, block, precedences_in(pipeline, block),
                             error("event-cycle", {}, "a cycle of events: "))) {
        diagnostics.add(cycle->help("remove one of these waits"));
        // No order is right, so whatever the rules found in one would mislead.
        for (const StepId id : block) pipeline.steps[id].action = OpaqueStep{};
    }
}

}  // namespace clpipe
