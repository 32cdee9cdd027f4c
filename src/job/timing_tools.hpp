#pragma once

#include <memory>

#include "job/run.hpp"

namespace clpipe {

/// `run --timings`
std::shared_ptr<RunTool> timings_tool();
/// `run --trace FILE`
std::shared_ptr<RunTool> trace_tool(Path file);

}  // namespace clpipe
