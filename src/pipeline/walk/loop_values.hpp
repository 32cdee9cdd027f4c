#pragma once

#include "pipeline/walk/host_state.hpp"

namespace clpipe {

/// What the variable of a `for` goes through. A range takes no memory.
class LoopValues {
public:
    LoopValues() = default;
    LoopValues(const ForStep& loop, HostState& state);

    /// Absent when device data decides it.
    std::optional<uint64_t> count() const { return count_; }
    Value at(uint64_t pass) const {
        return listed_.empty() ? Value::integer(first_ + step_ * pass) : listed_[pass];
    }

private:
    void take(const ForDecl::Counted& range, HostState& state);
    void take(const ForDecl::Listed& values, HostState& state);
    void take(const ForDecl::Files& files, HostState& state);

    std::optional<uint64_t> count_;
    Int first_ = 0;
    Int step_ = 1;
    std::vector<Value> listed_;
};

}  // namespace clpipe
