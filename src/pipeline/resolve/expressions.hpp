#pragma once

#include <functional>

#include "expr/bind.hpp"
#include "pipeline/step.hpp"

namespace clpipe {

using Action = decltype(Step::action);

/// Binds an expression of `step`. If the step may never run, a wrong value waits until it does.
Expr bind_in_step(const Expr& expr, const Step& step, Scope& scope, const std::vector<Name>& indices = {});

/// `indices` are the parameters of the formula whose body `expr` is.
using ExprVisitor = std::function<void(Expr& expr, const std::vector<Name>& indices)>;

/// Visits every expression that `action` has, apart from those of the steps inside it.
void for_each_expression(Action& action, const ExprVisitor& visit);

}  // namespace clpipe
