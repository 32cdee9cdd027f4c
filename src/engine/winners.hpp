#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/request.hpp"

namespace clpipe {

/// "tile=16, rows=4"
std::string params_text(const std::vector<Param>& params);

/// Configures `request` with the one of its winners on `device` whose problem is nearest to `params`. What
/// its case or the command line sets stays as it is. Gives a warning unless that winner is for this very
/// problem.
std::optional<Diagnostic> take_winner(Request& request, const Document& document, const std::string& device,
                                      const std::vector<Param>& params);

}  // namespace clpipe
