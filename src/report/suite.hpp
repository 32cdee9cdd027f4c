#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/outcome.hpp"

namespace clpipe {

// The words and the documents that tell how a suite went.

struct CaseResult {
    enum class Kind { not_run, passed, failed, skipped, expected_failure };

    Path file;
    /// Absent for the defaults.
    std::optional<std::string> case_name;
    /// The assignments on the command line that took the place of the case's own parameters.
    std::vector<std::string> overrides;
    /// As `--device` chose it, in a suite with several; else empty.
    std::string device;
    Kind kind = Kind::not_run;
    /// Why it failed, was skipped or may fail, in one line.
    std::string reason = "not run";
    /// For a failure, its status is what the suite exits with.
    Outcome outcome;
    double seconds = 0;
    std::string output;
    std::string errors;

    /// "FILE" or "FILE::CASE"
    std::string id() const { return file.string() + (case_name ? "::" + *case_name : ""); }
    /// " on device 1", or nothing.
    std::string on_device() const { return device.empty() ? "" : " on device " + device; }
    /// It passed without coming to an `expect` or an `assert`.
    bool is_unchecked() const { return kind == Kind::passed && outcome.record->checks == 0; }
};

size_t count_of(const std::vector<CaseResult>& results, CaseResult::Kind kind);

/// "PASS  a.yaml::n=1 (3 ms)", with its line end.
std::string case_line(const CaseResult& result);
/// The end of what the case wrote, under a heading; empty if it wrote nothing.
std::string captured_text(const CaseResult& result);
/// Cases by devices. `results` holds all the cases on the first of so many `devices`, then on the second, and
/// so on.
std::string devices_table(const std::vector<CaseResult>& results, size_t devices);
/// The cases that did not simply pass, and the counts.
std::string summary_text(const std::vector<CaseResult>& results, double seconds);

/// Only what names the case.
Json case_json(const CaseResult& result);
Json result_json(const CaseResult& result);
Json summary_json(const std::vector<CaseResult>& results);

/// Well-formed XML 1.0, whatever bytes the texts hold. Neighbours from one file and device form a test suite.
/// `devices` has those that were reached, by `CaseResult::device`.
std::string junit_xml(const std::vector<CaseResult>& results,
                      const std::map<std::string, DeviceIdentity>& devices);

}  // namespace clpipe
