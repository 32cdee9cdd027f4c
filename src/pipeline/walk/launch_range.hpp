#pragma once

#include "expr/evaluate.hpp"
#include "pipeline/pipeline.hpp"

namespace clpipe {

struct LaunchRange {
    NDRange range;
    bool global_known = true;
    bool local_known = true;
};

/// Turns `global`, `groups` or `cover`, with `local` and `offset`, into an NDRange.
LaunchRange launch_range(const RunStep& run, const KernelInfo& kernel, Frame& frame);

}  // namespace clpipe
