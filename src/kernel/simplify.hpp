#pragma once

#include "kernel/model.hpp"

namespace clpipe::reflection {

/// Computes what no argument can change, and removes the code that then never runs.
void simplify(AccessModel& model);

}  // namespace clpipe::reflection
