#pragma once

#include <unordered_set>

#include "check/inside_kernels.hpp"

namespace clpipe {

/// Applies the rules that need only one command, and never twice to the same facts.
class CommandRules {
public:
    explicit CommandRules(RuleContext& context) : context_(context) {}

    void check(const Command& command, const Placement& placement);

private:
    void check_on_each_device(const Step& step, const Launch& launch);
    void check_launch(const LaunchSite& site);
    bool stays_in_bounds(const LaunchSite& site);

    RuleContext& context_;
    KernelRules inside_{context_};
    Answered launches_;
    /// By kernel and not by step, since steps often repeat each other.
    Answered within_bounds_;
    /// By step: its accesses have been reported, so later passes need no analysis.
    std::unordered_set<StepId> out_of_bounds_;
};

}  // namespace clpipe
