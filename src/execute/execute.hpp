#pragma once

#include "opencl/run_options.hpp"

namespace clpipe {

/// Runs `pipeline` on fresh buffers. Whatever goes wrong is added to `diagnostics`, with its status.
RunRecord execute(Device& device, const Pipeline& pipeline, const BuiltPipeline& built, const DryRun& dry,
                  const RunOptions& options, Diagnostics& diagnostics);

}  // namespace clpipe
