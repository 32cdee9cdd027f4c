#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernel/ir.hpp"
#include "kernel/launch.hpp"

namespace clpipe::reflection {

/// The order of the arguments matters.
constexpr uint64_t mixed(uint64_t a, uint64_t b) {
    const uint64_t product = (a * 0xff51afd7ed558ccd + b + 1) * 0x9e3779b97f4a7c15;
    return product ^ product >> 32;
}

/// A comparison or a counted loop that a work-item went through. If two work-items differ in its
/// outcome, the edge of a guard lies between them.
struct Decision {
    const Instruction* made_by = nullptr;
    /// The sign of a comparison's margin (left side minus right side), or a loop's number of passes.
    int64_t outcome = 0;
    /// The margin itself, or the passes before rounding.
    double measure = 0;
};

/// Runs single work-items of one launch. An analysis derives from it, and hears of what they certainly do.
///
/// Code under an unknown condition is never run: what it might write becomes unknown. A counted loop runs its
/// first passes and jumps to its last. The analysis is told of both, as code that was skipped.
class ItemRunner {
public:
    struct Effort {
        /// In instructions. A work-item that is over its budget skips its remaining loops.
        uint64_t per_item = 6000;
        uint64_t per_launch = 60000;
        /// The passes of a loop that run before the jump. One with a barrier gets one more.
        uint64_t first_passes = 1;
        /// Whether `computed` and `tested` are called.
        bool follows_values = false;
    };

    /// A pass to visit in place of the last one, for the loops at each depth; 0 for none.
    using WantedPasses = std::array<uint64_t, 3>;

    ItemRunner(const KernelIr& ir, LaunchFacts& launch, const Effort& effort);
    ItemRunner(const ItemRunner&) = delete;
    ItemRunner& operator=(const ItemRunner&) = delete;
    virtual ~ItemRunner() { launch_.work += work_; }

    /// `item` counts from the range's offset. Gives the number of its accesses and barriers.
    unsigned run(const Size3& item, std::vector<Decision>* decisions = nullptr,
                 const WantedPasses& wanted = {});

    /// The budget of instructions for the launch is spent.
    bool exhausted() const { return work_ > effort_.per_launch; }
    const KernelIr& ir() const { return ir_; }
    const NDRange& range() const { return launch_.range; }

protected:
    /// One pass of a loop, within the passes of the loops around it. The id 0 is outside all loops.
    using PassId = uint32_t;
    struct Pass {
        const Control* loop = nullptr;
        uint64_t number = 0;
        Datum counter;
        PassId outer = 0;
        /// Equal for the same pass in any work-item.
        uint64_t key = 0;
    };

    /// Code that the work-item may have run, unseen.
    struct Skipped {
        const Control* control = nullptr;
        PassId within = 0;
        /// Of a loop.
        Range passes{0, saturated};
    };

    virtual void started() {}
    /// Before `result` is assigned, for each instruction with a result that is not an access.
    virtual void computed(const Instruction& /*instruction*/, Datum& /*result*/) {}
    /// For a branch, and each test of a loop.
    virtual void tested(const Instruction& /*control*/) {}
    virtual void accessed(const Instruction& /*access*/) {}
    virtual void met(const Instruction& /*meeting*/) {}
    virtual void skipped(const Skipped& /*code*/) {}
    virtual void finished() {}

    const Datum& value(Register at) const { return registers_[at]; }
    const Size3& item() const { return item_; }
    /// The first work-item of the group of `item`. It needs a local size.
    Size3 group_of(const Size3& item) const;
    /// The place of the `return` that ended the work-item, or 0.
    uint32_t returned_at() const { return returned_at_; }
    PassId current_pass() { return pass_at_depth(loops_.size()); }
    const Pass& pass(PassId id) const { return passes_[id]; }

    uint64_t bytes_of(uint32_t object) const;
    /// Of an element, or of a pixel.
    uint64_t element_bytes_of(uint32_t object) const;
    /// The bytes that `access` touches in the object of its address, if they are known and in bounds.
    std::optional<Range> touched(const Instruction& access) const;

    Witness witness(const Size3& item, PassId at) const;
    ElementAccess describe(const Witness& witness, const AccessSite& site, uint32_t object, Int byte) const;

    const KernelIr& ir_;
    LaunchFacts& launch_;
    Effort effort_;
    uint64_t work_ = 0;

private:
    /// How some code ended: at its end, or by a jump that is certain or merely possible.
    struct Exit {
        ScopeId scope = no_scope;
        bool certain = true;
    };

    /// A loop in progress.
    struct Loop {
        const Control* control = nullptr;
        uint64_t pass = 0;
        /// The last that was made for it.
        PassId named = 0;
    };

    Exit execute(const Block& code);
    Datum result_of(const Instruction& instruction);
    Exit execute_control(const Instruction& instruction);
    Exit execute_passes(const Instruction& loop);
    enum class Jump { stayed, made, made_to_wanted, failed };
    Jump jump_ahead(const Instruction& loop, Int earlier_margin, size_t saved_at);
    Exit skip(const Control& control, size_t depth, Range passes = {0, saturated});
    Int margin_of(const Instruction& comparison) const;
    void decide(const Instruction& instruction, int64_t outcome, double measure);
    Datum answer(const Instruction& query) const;
    Datum pixel(const Instruction& instruction) const;
    PassId pass_at_depth(size_t depth);

    std::vector<Datum> registers_;
    /// For each linear loop in progress, its inductions at the start of the two passes before the jump.
    std::vector<Datum> saved_;
    std::vector<Loop> loops_;
    std::vector<Pass> passes_{Pass{}};
    std::vector<Decision>* decisions_ = nullptr;
    size_t decision_limit_ = 0;
    Size3 item_{};
    WantedPasses wanted_{};
    unsigned events_ = 0;
    uint32_t returned_at_ = 0;
    /// The analysis hears nothing, since the pass that is running may not exist.
    bool muted_ = false;
    uint64_t work_limit_ = 0;
};

/// The value of an argument, or of a part of one.
Datum input_value(const KernelInput& input, const ArgumentFacts& argument);

}  // namespace clpipe::reflection
