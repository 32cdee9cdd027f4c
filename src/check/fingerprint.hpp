#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <unordered_set>

#include "pipeline/command.hpp"

namespace clpipe {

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
    uint64_t value() const { return state_; }

private:
    uint64_t state_ = 0x243f6a8885a308d3;
};

/// The questions that have been answered. It forgets when full, so that a long run stays in flat memory.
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
