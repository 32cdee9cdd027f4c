#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "report/report.hpp"

namespace clpipe {

struct InitSettings {
    std::vector<Path> sources;
    /// Empty for every kernel.
    std::vector<std::string> kernels;
    /// Each is "NAME" or "NAME=VALUE".
    std::vector<std::string> defines;
    std::vector<Path> includes;
    /// Empty for standard output.
    Path output;
};

/// The `init` command. It needs no OpenCL device.
ExitStatus init_pipeline(const InitSettings& settings, Report& report);

}  // namespace clpipe
