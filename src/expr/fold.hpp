#pragma once

#include "expr/evaluate.hpp"

namespace clpipe {

/// `if`, `and` or `or`, whose first operand decides whether the others are evaluated.
bool is_lazy(const ExprNode& node);

/// The resource that a call such as `len(b[2:])` measures without reading; null for any other node.
const ExprNode* measured_resource(const ExprNode& node);

/// Evaluates a bound expression that reads no variable and no data. `shape` is that of the one
/// resource that it names, if any.
Value evaluate_constant(const Expr& expr, const ResourceShape* shape = nullptr);

/// The constant or the branch that `expr` comes to, given operands that are already folded; else `expr`.
/// `shape` is that of its `measured_resource`, or null when that is not fixed.
Expr fold(const Expr& expr, const ResourceShape* shape);

}  // namespace clpipe
