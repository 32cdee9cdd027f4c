#pragma once

#include <string>
#include <vector>

#include "commands/diff/follower.hpp"

namespace clpipe {

struct DiffRules {
    Tolerance tolerance;
    /// Names of buffers and images that may differ.
    std::vector<std::string> ignored;
    /// What messages call the run that is inspected, and the one that follows it.
    std::string first;
    std::string second;
};

/// Compares what each command of a run has written with what the follower's has, and ends the run
/// with a failure at the first difference.
class Comparer : public Observer {
public:
    Comparer(const Pipeline& pipeline, Follower& follower, DiffRules rules)
        : pipeline_(pipeline), follower_(follower), rules_(std::move(rules)) {}

    void after(const Command& command, WalkState& state, ObservedRun& memory) override;
    /// After a run that ended by itself. Fails if the follower has more to do.
    void finish();

    uint64_t commands_compared() const { return commands_compared_; }

    struct Difference {
        Code code;
        /// The step's label, and the pass.
        std::string step;
        std::string position;
    };
    const std::optional<Difference>& difference() const { return difference_; }

private:
    void compare_views(const Halt& ours, const View& our_view, const Halt& theirs, const View& their_view);
    [[noreturn]] void diverge(const Halt* ours, const Halt* theirs);
    [[noreturn]] void stop_at(const Halt& halt, Diagnostic difference);

    const Pipeline& pipeline_;
    Follower& follower_;
    DiffRules rules_;
    uint64_t commands_compared_ = 0;
    std::optional<Difference> difference_;
};

}  // namespace clpipe
