#pragma once

#include <memory>

#include "commands/run/run.hpp"

namespace clpipe {

/// `run --timings`
std::shared_ptr<RunTool> timings_tool();
/// `run --trace FILE`
std::shared_ptr<RunTool> trace_tool(Path file);

/// `--sanitize`
std::shared_ptr<RunTool> sanitizer_tool();

}  // namespace clpipe
