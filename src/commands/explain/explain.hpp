#pragma once

#include <string_view>

#include "report/report.hpp"

namespace clpipe {

/// Prints the catalog's entry for a diagnostic code or an OpenCL error. An empty `topic` lists them all.
void explain(std::string_view topic, Report& report);

}  // namespace clpipe
