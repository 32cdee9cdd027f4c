#pragma once

#include <CLI/CLI.hpp>

#include "base/diagnostic.hpp"

namespace clpipe {

/// Says why `app` refused its command line, and what was likely meant.
Diagnostic usage_error(const CLI::App& app, const CLI::ParseError& problem);

}  // namespace clpipe
