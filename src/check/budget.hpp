#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <unordered_set>

#include "pipeline/walk.hpp"

// Two things keep the checks of a long loop fast: a budget of steps, and fingerprints of the commands that
// have been checked already.

namespace clpipe {

/// Bounds the time that a walk with no device spends in loops. The unit is one step in one pass.
class Budget {
public:
    static constexpr uint64_t total = 200'000;

    explicit Budget(const Pipeline& pipeline) : pipeline_(pipeline) {}

    /// Charges the pass that `state` is about to begin. A first pass is always admitted.
    bool admits_pass(const WalkState& state) {
        // What an outermost loop may spend even when earlier ones have used up the total.
        constexpr uint64_t least_per_loop = 1'000;
        const LoopPass& innermost = state.loops().back();
        if (innermost.pass == 0 && state.loops().size() == 1) spent_before_loop_ = spent_;
        const bool admitted =
            innermost.pass == 0 || spent_ < total || spent_ - spent_before_loop_ < least_per_loop;
        spent_ += std::max<uint64_t>(steps_in(*innermost.loop->body()), 1);
        return admitted;
    }
    /// For what a command costs beyond its step: a rectangle is scheduled row by row.
    void charge(const Command& command) { spent_ += command.touches.size() / 8; }
    /// For a bounds analysis, a look into a file, or a failure.
    void charge_costly_work() { spent_ += 50; }

private:
    /// An inner loop pays for its own passes.
    uint64_t steps_in(const Block& block) const {
        uint64_t steps = block.size();
        for (const StepId id : block) {
            const Step& step = pipeline_.steps[id];
            if (step.role() == Step::Role::group) steps += steps_in(*step.body());
        }
        return steps;
    }

    const Pipeline& pipeline_;
    uint64_t spent_ = 0;
    uint64_t spent_before_loop_ = 0;
};

/// A 64-bit digest of what a rule depends on, cheap enough to take for every command.
class Fingerprint {
public:
    explicit Fingerprint(uint64_t subject) { add(subject); }

    void add(uint64_t word) {
        state_ = (state_ ^ word) * 0x9e3779b97f4a7c15;
        state_ ^= state_ >> 32;
    }
    void add(std::span<const std::byte> bytes) {
        for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
            uint64_t word = 0;
            std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
            add(word);
        }
    }
    void add(const View& view) {
        add(view.resource);
        add(view.exact ? 1 : 0);
        for (const Range& range : view.region.ranges) {
            add(range.begin);
            add(range.end);
        }
    }
    /// Only its range.
    void add(const Launch& launch) {
        add(launch.range.dimensions + (launch.global_known ? 4 : 0) + (launch.local_known ? 8 : 0));
        for (unsigned d = 0; d < launch.range.dimensions; ++d) {
            add(launch.range.global[d]);
            add(launch.range.offset[d]);
            add(launch.range.local ? (*launch.range.local)[d] : 0);
        }
    }
    uint64_t value() const { return state_; }

private:
    uint64_t state_ = 0x243f6a8885a308d3;
};

/// The fingerprints of what has been checked. It is emptied when full, so that its memory stays bounded.
class Answered {
public:
    bool contains(const Fingerprint& question) const { return seen_.contains(question.value()); }
    /// True when `question` is new.
    bool insert(const Fingerprint& question) {
        constexpr size_t capacity = 1 << 15;
        if (seen_.size() == capacity) seen_.clear();
        return seen_.insert(question.value()).second;
    }

private:
    std::unordered_set<uint64_t> seen_;
};

}  // namespace clpipe
