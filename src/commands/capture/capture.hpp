#pragma once

#include <string>
#include <vector>

#include "engine/request.hpp"
#include "report/report.hpp"

namespace clpipe {

struct CaptureSettings {
    /// The program and its arguments.
    std::vector<std::string> command;
    /// Only its `profiles` and `allow` count.
    Request request;
    bool strict = false;
    /// The folder for the pipeline; empty for none.
    Path output;
    /// Empty for all.
    std::vector<std::string> kernels;
    /// 0 for all.
    uint64_t launches = 0;
    uint64_t most_bytes = uint64_t{1} << 30;
};

ExitStatus capture_program(const CaptureSettings& settings, Report& report);

}  // namespace clpipe
