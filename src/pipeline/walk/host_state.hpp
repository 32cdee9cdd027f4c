// The parts of a walk. walk.cpp follows the blocks and loops, with `HostState` for what they change. A step
// that does work gets its command from a `LaunchBuilder`, or from a `command_for` in data_commands.cpp.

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
    const ResourceShape& shape(uint32_t slot) override;
    std::optional<HostArray> read(uint32_t slot, const Region& region, const Span& span) override;
    std::optional<HostArray> read_some(uint32_t slot, const Span& span) override;
    std::optional<HostArray> read_window(uint32_t slot, const Region& region, const Span& span) override;
    std::optional<Summary> summarize(const Selection& selection, Reduction wanted, const Span& span) override;
    const std::vector<LoopPass>& loops() const override { return passes; }
    std::string position() const override;
    ResourceId resource(Slot slot) const override {
        return slot >= first_slice_slot ? slices_[slot - first_slice_slot].resource : resources_[slot];
    }
    bool is_certain() const override { return hidden_.empty(); }

    /// With no value, the variable is unset again.
    void assign(uint32_t variable, std::optional<Value> value);
    void swap(const SwapStep& names) { std::swap(resources_[names.first], resources_[names.second]); }
    /// Gives each of these names the resource that it was declared with, if one of them holds that.
    void undo_swaps(Slot first, uint32_t count);
    void bind_slice(Slot slot, View slice) { slices_[slot - first_slice_slot] = std::move(slice); }
    /// False when device data has decided a swap that changes the name's shape or access.
    bool is_settled(Slot slot) const { return slot >= first_slice_slot || !unsettled_[slot]; }
    /// Makes unknown whatever `step` and the steps inside it can change.
    void forget(const Step& changer);

    /// Until the matching `leave_uncertain`, commands are uncertain and the variables that loops
    /// change are unknown: a condition on device data may be what keeps them in range.
    void enter_uncertain();
    void leave_uncertain();

    /// The expression has a `selected_resource`.
    View view(const Expr& expr);
    View whole_view(Slot slot, const Span& span);
    /// `region` counts within what the name stands for, which may be a slice.
    View part_view(Slot slot, Region region, const Span& span) const;
    /// `command`, which is no launch, with the bytes of its views as its touches.
    Command transfer(Command command) const;
    /// Stamps `command` with the current step, epoch and certainty.
    Command& stamp(Command& command) const;

    const Pipeline& pipeline;
    Visitor& visitor;
    const Step* step = nullptr;
    std::vector<LoopPass> passes;
    uint64_t epoch = 0;
    bool may_have_saved = false;

private:
    std::optional<HostArray> read_back(const View& source, bool uses_all, const View& touched);

    struct Variable {
        std::optional<Value> value;
        bool changes_in_loops = false;
        /// How many uncertain stretches were open when it got its value.
        size_t depth = 0;
    };

    std::vector<Variable> variables_;
    /// An `OpaqueStep` has gone by, which may have set any variable.
    bool all_may_be_set_ = false;
    std::vector<ResourceId> resources_;
    std::vector<bool> unsettled_;
    /// Parallels `Pipeline::slices`.
    std::vector<View> slices_;
    /// For each open uncertain stretch, what it has replaced of the variables that change in loops.
    std::vector<std::vector<std::pair<uint32_t, Variable>>> hidden_;
};

/// Keeps the launch of one step up to date, working out again only what can have changed.
class LaunchBuilder {
public:
    LaunchBuilder(const RunStep& run, const Pipeline& pipeline);

    /// Null for a launch of size 0. A bad range fails; a bad argument is added to `problems` and
    /// left unknown, so that the others are still checked.
    Command* update(HostState& state, std::vector<Diagnostic>& problems);

private:
    Launch& launch() { return std::get<Launch>(command_.work); }
    // Each is true if it changed something.
    bool update_range(HostState& state);
    bool update_argument(size_t index, HostState& state);
    bool update_memory(size_t index, HostState& state);
    bool update_value(const Binding& binding, Argument& argument, HostState& state);
    bool update_local(size_t index, HostState& state);
    void update_touches(const Pipeline& pipeline);

    const RunStep& run_;
    const KernelInfo& kernel_;
    Command command_;
    bool constant_range_ = true;
    /// `command_` is the previous launch.
    bool built_ = false;
    std::vector<std::byte> scratch_;
};

// The commands of the steps that move or look at data. A fill or a copy of nothing is `NoWork`.

Command command_for(const FillDecl& fill, HostState& state);
Command command_for(const CopyDecl& copy, HostState& state);
Command command_for(const SaveDecl& save, HostState& state);
Command command_for(const PrintDecl& print, HostState& state);
Command command_for(const ExpectDecl& expect, HostState& state);

/// Gives the names of a called pipeline their values and slices, before its steps. If it `has_run`, nothing
/// is left of that.
void enter_call(const CallStep& call, bool has_run, HostState& state);

/// Fails with `ExitStatus::wrong_result` when the condition is false.
void check_assertion(const AssertDecl& assertion, HostState& state);

}  // namespace clpipe
