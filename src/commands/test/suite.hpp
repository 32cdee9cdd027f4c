#pragma once

#include <string>
#include <vector>

#include "commands/run/run.hpp"

namespace clpipe {

struct SuiteSettings {
    std::vector<Path> paths;
    /// Each case writes to a folder of its own under `run.options.out`.
    RunSettings run;
    std::vector<std::string> filters;
    /// "I/N"
    std::string shard = "1/1";
    size_t jobs = 1;
    bool list = false;
    bool fail_fast = false;
    bool no_skip = false;
    /// Empty for none.
    Path junit;
};

/// The `test` command.
ExitStatus run_suite(const SuiteSettings& settings, Report& report);

}  // namespace clpipe
