#pragma once

#include <string>
#include <vector>

#include "base/diagnostic.hpp"

namespace clpipe {

/// The heading, the place, the source line with its carets, and the remarks.
std::string render(const Diagnostic& diagnostic, bool color = false);

/// As many as a person will read, in their order. Warnings never crowd out an error.
std::vector<const Diagnostic*> worth_showing(const Diagnostics& diagnostics);

/// The first few diagnostics, a count of the others, and what was not checked.
std::string render(const Diagnostics& diagnostics, bool color = false);

/// "2 errors and 1 warning"; empty when there is neither.
std::string tally(const Diagnostics& diagnostics);

}  // namespace clpipe
