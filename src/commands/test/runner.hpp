#pragma once

#include <functional>
#include <vector>

#include "commands/run/run.hpp"
#include "commands/test/result.hpp"

namespace clpipe {

/// Seconds for a case when neither `--timeout` nor its file gives a limit.
constexpr double default_case_timeout = 120;

/// Gets the index and the result of each case as it ends. False starts no further case.
using CaseHandler = std::function<bool(size_t index, CaseResult result)>;

/// Runs `cases` in up to `jobs` workers, each of which keeps its driver and programs from case to
/// case until one breaks it. Returns early on Ctrl-C. `report` gets only the progress line.
void run_cases(const std::vector<TestCase>& cases, const RunSettings& settings, size_t jobs, Report& report,
               const CaseHandler& handle);

}  // namespace clpipe
