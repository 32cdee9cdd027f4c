#pragma once

#include "pipeline/pipeline.hpp"

namespace clpipe {

/// Fails if a bound condition, which may be null, would give an answer for each element of a resource.
void require_one_answer(const Expr& condition);

/// Fails if `loop` has no `max` although its test reads device data, itself or through variables
/// that the loop sets.
void require_loop_limit(const DoStep& loop, const Pipeline& pipeline);

}  // namespace clpipe
