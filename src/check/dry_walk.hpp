#pragma once

#include "check/data_rules.hpp"

namespace clpipe {

/// A walk with no device, which the dry run and the planner both build on. It issues the read-backs
/// that the real run will, and so gets the same placements.
class DryWalk : public Visitor {
public:
    DryWalk(RuleContext& context, SchedulerOptions options)
        : context_(context), scheduler_(context.pipeline, options) {}

    void issue(const Command& command, WalkState& state) final {
        context_.look_at(command.step, &state);
        // Data that names a buffer reads it back, and that comes before the command's own placement.
        data_.check(command, state);
        placed(command, scheduler_.place(command));
        context_.budget.charge(command);
    }

    std::optional<HostArray> read(const Command& command, WalkState& state) final {
        has_read_back_ = true;
        issue(command, state);
        return std::nullopt;
    }

protected:
    virtual void placed(const Command& command, const Placement& placement) = 0;

    RuleContext& context_;
    const Pipeline& pipeline_ = context_.pipeline;
    DataRules data_{context_};
    bool has_read_back_ = false;

private:
    Scheduler scheduler_;
};

}  // namespace clpipe
