#include "check/budget.hpp"

#include <algorithm>

namespace clpipe {

bool Budget::admits_pass(const WalkState& state) {
    // What an outermost loop may spend even when earlier ones have used up the total.
    constexpr uint64_t least_per_loop = 1'000;
    const LoopPass& innermost = state.loops().back();
    if (innermost.pass == 0 && state.loops().size() == 1) spent_before_loop_ = spent_;
    const bool admitted =
        innermost.pass == 0 || spent_ < total || spent_ - spent_before_loop_ < least_per_loop;
    spent_ += std::max<uint64_t>(steps_in(*innermost.loop->body()), 1);
    return admitted;
}

/// An inner loop pays for its own passes.
uint64_t Budget::steps_in(const Block& block) const {
    uint64_t steps = block.size();
    for (const StepId id : block) {
        const Step& step = pipeline_.steps[id];
        if (step.role() == Step::Role::group) steps += steps_in(*step.body());
    }
    return steps;
}

}  // namespace clpipe
