#pragma once

#include <memory>

#include "commands/run/run.hpp"

namespace clpipe {

/// `--sanitize`: runs on Oclgrind, and turns its log into diagnostics.
std::shared_ptr<RunTool> sanitizer_tool();

}  // namespace clpipe
