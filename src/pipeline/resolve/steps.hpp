// The parts of resolving steps. steps.cpp goes through the blocks and handles the keys that all steps
// share, actions.cpp what each kind does, bindings.cpp a kernel's arguments, and issue_order.cpp the order.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "expr/bind.hpp"
#include "pipeline/resolve/resolver.hpp"
#include "pipeline/step.hpp"

namespace clpipe {

/// Fills in the steps of the resolver's pipeline, the `init` fills first.
void resolve_steps(Resolver& resolver);

/// Null for a step that holds no others.
const std::vector<StepDecl>* steps_inside(const StepDecl& step);

/// Adds the codes that exist, and reports the others.
void add_codes(const std::vector<Name>& codes, AllowList& allow, Diagnostics& diagnostics);

using Action = decltype(Step::action);

/// Binds an expression of `step`. If the step may never run, a wrong value waits until it does.
Expr bind_in_step(const Expr& expr, const Step& step, Scope& scope, const std::vector<Name>& indices = {});

/// `indices` are the parameters of the formula whose body `expr` is.
using ExprVisitor = std::function<void(Expr& expr, const std::vector<Name>& indices)>;

/// Visits every expression that `action` has, apart from those of the steps inside it.
void for_each_expression(Action& action, const ExprVisitor& visit);

/// Fails if a bound condition, which may be null, would give an answer for each element of a resource.
void require_one_answer(const Expr& condition);

/// Fails if `step` is a loop with no `max` although its test reads device data, itself or through variables
/// that the loop sets. Under a test that is always the same, those of its `break` steps count instead.
void require_loop_limit(const Step& step, const Pipeline& pipeline);

/// Fills in the bindings of `run`, and adds every mistake in them to `problems`.
void bind_arguments(const RunDecl& declaration, const KernelInfo& kernel, const Step& step,
                    Resolver& resolver, RunStep& run, Diagnostics& problems);

/// Resolves what a step does, apart from the steps inside it, and labels `step` unless it has an id. Every
/// mistake goes to `problems`, and the result is an `OpaqueStep` if the mistakes leave nothing to check.
Action resolve_action(const StepDecl& declaration, Step& step, Resolver& resolver, Diagnostics& problems);
Action resolve_init(const Name& resource, const DataSpec& data, const Step& step, Resolver& resolver);

// Each reports a cycle, and then leaves the order as written.

/// Puts each `init` after those of the resources that it reads.
void order_inits(Pipeline& pipeline, Block& inits, Diagnostics& diagnostics);

/// Delays each step that waits for a later one, in `block` and in the blocks inside it.
void order_block(Pipeline& pipeline, Block& block, Diagnostics& diagnostics);

}  // namespace clpipe
