#pragma once

#include <vector>

#include "engine/request.hpp"
#include "report/report.hpp"

namespace clpipe {

struct ValidateSettings {
    Request request;
    /// Warnings make a file invalid.
    bool strict = false;
    /// Checks the default parameters as well as the cases, because `run` would take those.
    bool with_defaults = false;
};

/// The `validate` command.
ExitStatus validate_files(const std::vector<Path>& files, const ValidateSettings& settings, Report& report);

}  // namespace clpipe
