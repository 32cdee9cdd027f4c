#pragma once

#include "commands/init/starter.hpp"
#include "engine/request.hpp"
#include "report/report.hpp"

namespace clpipe {

/// The `init` command. It starts an OpenCL driver only if `request` names a device and no profile.
ExitStatus init_pipeline(const InitSettings& settings, const Request& request, Report& report);

}  // namespace clpipe
