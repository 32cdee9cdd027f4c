#pragma once

#include "kernel/model.hpp"

namespace clpipe::reflection {

/// Keeps only what can decide where an access lies and whether it happens, with the inputs that
/// this needs, and fills in each `Control`.
void prepare_for_bounds(AccessModel& model);

}  // namespace clpipe::reflection
