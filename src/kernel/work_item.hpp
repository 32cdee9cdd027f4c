#pragma once

#include <span>
#include <vector>

#include "kernel/bounds.hpp"
#include "kernel/ir.hpp"

namespace clpipe::reflection {

/// A comparison or a counted loop that a work-item went through. If two work-items differ in its
/// outcome, the edge of a guard lies between them.
struct Decision {
    const Instruction* made_by = nullptr;
    /// The sign of a comparison's margin (left side minus right side), or a loop's number of passes.
    int64_t outcome = 0;
    /// The margin itself, or the passes before rounding.
    double measure = 0;
};

/// Runs single work-items of one launch, and keeps the worst access out of bounds at each place.
/// Code under an unknown condition is never run: what it might write becomes unknown.
class WorkItemRunner {
public:
    WorkItemRunner(const KernelIr& ir, const NDRange& range, std::span<const ArgumentFacts> arguments);

    /// `item` counts from the range's offset. Appends to `decisions`, and gives the number of accesses.
    unsigned run(const Size3& item, std::vector<Decision>& decisions);
    /// The budget of instructions for the launch is spent.
    bool exhausted() const;
    std::vector<OutOfBounds> take_findings() { return std::move(findings_); }

private:
    /// How some code ended: at its end, or by a jump that is certain or merely possible.
    struct Exit {
        ScopeId scope = no_scope;
        bool certain = true;
    };

    Exit execute(const Block& code);
    Exit execute_control(const Instruction& instruction);
    Exit skip(const Control& control);
    Exit execute_loop(const Instruction& loop);
    Exit execute_passes(const Instruction& loop);
    bool move_to_last_pass(const Instruction& loop, Int first_margin, size_t saved_at);
    Int margin_of(const Instruction& comparison) const;
    void decide(const Instruction& instruction, int64_t outcome, double measure);
    Datum answer(const Instruction& query) const;
    void check(const Instruction& access);
    void report(const AccessSite& site, uint32_t object, Int index, uint64_t length);

    const KernelIr& ir_;
    const NDRange& range_;
    std::span<const ArgumentFacts> arguments_;
    std::vector<Datum> registers_;
    /// For each linear loop in progress, its inductions at the start of the first two passes.
    std::vector<Datum> saved_;
    std::vector<const Control*> loops_;
    std::vector<OutOfBounds> findings_;
    std::vector<Decision>* decisions_ = nullptr;
    size_t decision_limit_ = 0;
    Size3 item_{};
    unsigned accesses_ = 0;
    bool muted_ = false;
    uint64_t work_ = 0;
    uint64_t work_limit_ = 0;
};

}  // namespace clpipe::reflection
