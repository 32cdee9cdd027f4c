#pragma once

#include "opencl/record.hpp"
#include "pipeline/pipeline.hpp"

namespace clpipe {

/// Writes a profiled run in Chrome's trace event format, which Perfetto opens: a track for each queue,
/// the host's phases, and an arrow for each edge.
void write_trace(const Path& path, const Pipeline& pipeline, const RunRecord& record);

}  // namespace clpipe
