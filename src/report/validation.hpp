#pragma once

#include <string>

#include "base/diagnostic.hpp"
#include "base/json.hpp"

namespace clpipe {

/// What `validate` found for one file on one device, over all of the file's cases.
struct Verdict {
    std::string file;
    std::string device;
    /// `ok`, `invalid`, or `skipped` when every case has a requirement that is false.
    ExitStatus status = ExitStatus::ok;
    /// The first such requirement, as written.
    std::string unmet;
    Diagnostics diagnostics;
    size_t cases = 0;
    size_t skipped_cases = 0;
    /// Cases with `xfail` that are invalid. Their errors are left out of `diagnostics`.
    size_t expected_failures = 0;
};

/// "a.yaml: valid on DEVICE (3 cases)", with its line end.
std::string verdict_line(const Verdict& verdict);
Json verdict_json(const Verdict& verdict);

/// Pipelines by devices, with the more numerous of the two as rows. `verdicts` holds those of the
/// first file on each of the `devices`, then those of the second, and so on.
std::string portability_table(const std::vector<Verdict>& verdicts, size_t devices);

}  // namespace clpipe
