#pragma once

#include <string>
#include <vector>

#include "commands/test/result.hpp"

namespace clpipe {

// The words and the documents that tell how a suite went.

/// "PASS  a.yaml::n=1 (3 ms)", with its line end.
std::string case_line(const CaseResult& result);
/// The end of what the case wrote, under a heading; empty if it wrote nothing.
std::string captured_text(const CaseResult& result);
/// The cases that did not simply pass, and the counts.
std::string summary_text(const std::vector<CaseResult>& results, double seconds);

Json case_json(const TestCase& test);
Json result_json(const CaseResult& result);
Json summary_json(const std::vector<CaseResult>& results);
/// `device` is as in `device_json`, or null.
std::string suite_junit(const std::vector<CaseResult>& results, const Json& device);

/// The highest status among the failures; `skipped` if no case ran.
ExitStatus suite_status(const std::vector<CaseResult>& results);

}  // namespace clpipe
