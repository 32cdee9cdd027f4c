#pragma once

#include "pipeline/pipeline.hpp"

namespace clpipe {

// Each reports a cycle, and then leaves the order as written.

/// Puts each `init` after those of the resources that it reads.
void order_inits(Pipeline& pipeline, Block& inits, Diagnostics& diagnostics);

/// Delays each step that waits for a later one, in `block` and in the blocks inside it.
void order_block(Pipeline& pipeline, Block& block, Diagnostics& diagnostics);

}  // namespace clpipe
