#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "commands/test/discover.hpp"
#include "opencl/record.hpp"

namespace clpipe {

enum class Outcome { not_run, passed, failed, skipped, expected_failure };

struct CaseResult {
    const TestCase* test = nullptr;
    Outcome outcome = Outcome::not_run;
    /// What `run` would have exited with, or for a failure what the suite exits with.
    ExitStatus status = ExitStatus::ok;
    double seconds = 0;
    Diagnostics diagnostics;
    std::string standard_output;
    std::string standard_error;
    /// The fields that `run --json` would have.
    Json fields = Json::object();
    std::vector<GoldenUpdate> goldens;

    /// It passed without coming to an `expect` or an `assert`.
    bool is_unchecked() const;
    /// Why it failed, was skipped or may fail, in one line; empty otherwise.
    std::string reason() const;
    /// Null when there is none.
    const Diagnostic* first_error() const;
    void add_failure(const Diagnostic& problem);
};

/// Decides `outcome` from `status`, the case's `xfail`, and whether skips are allowed.
void decide_outcome(CaseResult& result, bool no_skip);

}  // namespace clpipe
