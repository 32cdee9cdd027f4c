#pragma once

#include <cstdint>

#include "pipeline/walk.hpp"

namespace clpipe {

/// Bounds the time that a walk with no device spends in loops. The unit is one step in one pass.
class Budget {
public:
    static constexpr uint64_t total = 200'000;

    explicit Budget(const Pipeline& pipeline) : pipeline_(pipeline) {}

    /// Charges the pass that `state` is about to begin. A first pass is always admitted.
    bool admits_pass(const WalkState& state);
    /// For what a command costs beyond its step: a rectangle is scheduled row by row.
    void charge(const Command& command) { spent_ += command.touches.size() / 8; }
    /// For a bounds analysis, a look into a file, or a failure.
    void charge_costly_work() { spent_ += 50; }

private:
    uint64_t steps_in(const Block& block) const;

    const Pipeline& pipeline_;
    uint64_t spent_ = 0;
    uint64_t spent_before_loop_ = 0;
};

}  // namespace clpipe
