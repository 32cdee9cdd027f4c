#pragma once

#include <exception>
#include <map>

#include "expr/evaluate.hpp"

namespace clpipe {

/// A copy of all that one expression needs from a frame. It never changes, so threads may share it.
class Snapshot final : public Frame {
public:
    Snapshot(const Expr& expr, Frame& frame);

    const Value& variable(const ExprNode& node) override;
    const ResourceShape& shape(uint32_t slot) override { return shapes_.at(slot); }
    std::optional<HostArray> read(uint32_t slot, const Region& region, const Span& span) override;
    std::optional<HostArray> read_some(uint32_t slot, const Span& /*span*/) override {
        return contents_.at(slot);
    }

private:
    void copy_variables(const Expr& expr, Frame& frame);

    /// A variable that is not set fails only if its branch is taken.
    std::map<uint32_t, std::variant<Value, std::exception_ptr>> variables_;
    std::map<uint32_t, ResourceShape> shapes_;
    std::map<uint32_t, std::optional<HostArray>> contents_;
};

/// `expr` with each part that needs no index replaced by its value, so that `x[i] / sum(x)` sums once.
/// A part that fails is left to fail where it is used.
Expr hoist_constants(const Expr& expr, Frame& frame);

}  // namespace clpipe
