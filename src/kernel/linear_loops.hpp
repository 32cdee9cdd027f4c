#pragma once

#include "kernel/model.hpp"

namespace clpipe::reflection {

/// Fills in what lets a run jump from the start of `loop` to its last pass, where that is sound.
/// Its `writes` and `leaves` must be known.
void find_linear_form(Instruction& loop);

}  // namespace clpipe::reflection
