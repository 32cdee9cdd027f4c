#pragma once

#include "check/fingerprint.hpp"
#include "check/rules.hpp"

namespace clpipe {

/// Applies the rules that need only one command, and never twice to the same facts.
class CommandRules {
public:
    explicit CommandRules(Inspection& inspection) : inspection_(inspection) {}

    void check(const Command& command, const Placement& placement);
    /// How often it has run the bounds analysis, which costs far more than the other rules.
    uint64_t analyses() const { return analyses_; }

private:
    void check_launch(const LaunchSite& site);

    Inspection& inspection_;
    Answered launches_;
    /// By kernel and not by step, since steps often repeat each other.
    Answered within_bounds_;
    /// By step: its accesses have been reported, so later passes need no analysis.
    std::unordered_set<StepId> out_of_bounds_;
    uint64_t analyses_ = 0;
};

}  // namespace clpipe
