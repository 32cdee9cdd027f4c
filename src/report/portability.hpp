#pragma once

#include <string>
#include <vector>

#include "report/verdict.hpp"

namespace clpipe {

/// Pipelines by devices, with the more numerous of the two as rows. `verdicts` holds those of the
/// first file on each of the `devices`, then those of the second, and so on.
std::string portability_table(const std::vector<Verdict>& verdicts, size_t devices);

}  // namespace clpipe
