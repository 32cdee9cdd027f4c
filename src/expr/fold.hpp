#pragma once

#include <stdexcept>

#include "expr/evaluate.hpp"

namespace clpipe {

/// A frame with no variables and no data, and with the shape of at most one resource.
class ConstantFrame final : public Frame {
public:
    explicit ConstantFrame(const ResourceShape* shape) : shape_(shape) {}

    const Value& variable(const ExprNode&) override { throw std::logic_error("a constant reads a variable"); }
    const ResourceShape& shape(uint32_t) override { return *shape_; }
    std::optional<HostArray> read(uint32_t, const Region&, const Span&) override { return std::nullopt; }
    std::optional<HostArray> read_some(uint32_t, const Span&) override { return std::nullopt; }

private:
    const ResourceShape* shape_;
};

/// `if`, `and` or `or`, whose first operand decides whether the others are evaluated.
bool is_lazy(const ExprNode& node);
/// Those three, `not` and `bool`, which take their first operand as true or false.
bool tests_truth(const ExprNode& node);

/// The resource that a call such as `len(b[2:])` measures without reading; null for any other node.
const ExprNode* measured_resource(const ExprNode& node);

/// Evaluates a bound expression that reads no variable and no data. `shape` is that of the one
/// resource that it names, if any.
Value evaluate_constant(const Expr& expr, const ResourceShape* shape = nullptr);

/// The constant or the branch that `expr` comes to, given operands that are already folded; else `expr`.
/// `shape` is that of its `measured_resource`, or null when that is not fixed.
Expr fold(const Expr& expr, const ResourceShape* shape);

}  // namespace clpipe
