#pragma once

#include <optional>
#include <vector>

#include "pipeline/walk.hpp"

namespace clpipe {

/// The variables, the names and the loops of one walk, and its line to the visitor.
class HostState final : public WalkState {
public:
    HostState(const Pipeline& walked, Visitor& receiver);

    const Value& variable(const ExprNode& node) override;
    const ResourceShape& shape(uint32_t slot) override { return pipeline.resources[resources_[slot]]; }
    std::optional<HostArray> read(uint32_t slot, const Region& region, const Span& span) override;
    std::optional<HostArray> read_some(uint32_t slot, const Span& span) override;
    std::optional<HostArray> read_window(uint32_t slot, const Region& region, const Span& span) override;
    const std::vector<LoopPass>& loops() const override { return passes; }
    std::string position() const override;
    ResourceId resource(Slot slot) const override { return resources_[slot]; }

    void assign(uint32_t variable, Value value);
    void swap(const SwapStep& names) { std::swap(resources_[names.first], resources_[names.second]); }
    /// False when device data has decided a swap that changes the name's shape or access.
    bool is_settled(Slot slot) const { return !unsettled_[slot]; }
    /// Makes unknown whatever `step` and the steps inside it can change.
    void forget(const Step& changer);

    /// Until the matching `leave_uncertain`, commands are uncertain and the variables that loops
    /// change are unknown: a condition on device data may be what keeps them in range.
    void enter_uncertain();
    void leave_uncertain();

    /// The expression has a `selected_resource`.
    View view(const Expr& expr);
    View whole_view(Slot slot, const Span& span);
    /// Stamps `command` with the current step, epoch and certainty.
    Command& stamp(Command& command) const;

    const Pipeline& pipeline;
    Visitor& visitor;
    const Step* step = nullptr;
    std::vector<LoopPass> passes;
    uint64_t epoch = 0;

private:
    std::optional<HostArray> read_back(const View& source, bool uses_all);

    std::vector<std::optional<Value>> variables_;
    std::vector<ResourceId> resources_;
    std::vector<bool> unsettled_;
    std::vector<uint32_t> changed_in_loops_;
    /// For each uncertain stretch, the values of `changed_in_loops_` before it.
    std::vector<std::vector<std::optional<Value>>> hidden_;
};

/// Adds the bytes of `view` to `touches`.
void add_touches(const View& view, bool writes, const Pipeline& pipeline, std::vector<Touch>& touches);

}  // namespace clpipe
