#pragma once

#include <algorithm>
#include <cstdint>

#include "pipeline/walk.hpp"

namespace clpipe {

/// Bounds the time that a walk with no device spends in loops. The unit is one step in one pass.
class Budget {
public:
    static constexpr uint64_t total = 200'000;
    /// What an outermost loop may spend even when earlier ones have used up the total.
    static constexpr uint64_t least_per_loop = 1'000;
    /// A bounds analysis, a look into a file, or a failure.
    static constexpr uint64_t costly = 50;

    void spend(uint64_t units) { spent_ += units; }

    /// Charges the pass that `state` is about to begin. A first pass is always admitted.
    bool admits_pass(const WalkState& state) {
        const LoopPass& innermost = state.loops().back();
        if (innermost.pass == 0 && state.loops().size() == 1) spent_before_loop_ = spent_;
        spend(std::max<uint64_t>(innermost.loop->body()->size(), 1));
        return innermost.pass == 0 || spent_ <= total || spent_ - spent_before_loop_ <= least_per_loop;
    }

private:
    uint64_t spent_ = 0;
    uint64_t spent_before_loop_ = 0;
};

}  // namespace clpipe
