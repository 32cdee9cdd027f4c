#pragma once

#include "commands/shared/job.hpp"

namespace clpipe {

struct DiffSettings {
    /// The first run.
    Request request;
    /// How the second differs from it; what is empty stays the same.
    std::string against_device;
    std::string against_case;
    std::vector<std::string> against_assignments;
    Tolerance tolerance;
    std::vector<std::string> ignored;
};

/// The `diff` command.
ExitStatus diff_file(const Path& file, const DiffSettings& settings, Report& report);

}  // namespace clpipe
