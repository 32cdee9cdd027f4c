#pragma once

#include "pipeline/resolve/resolver.hpp"

namespace clpipe {

/// Fills in the steps of the resolver's pipeline, the `init` fills first.
void resolve_steps(Resolver& resolver);

/// The codes that exist; the others are reported.
std::vector<std::string> resolve_codes(const std::vector<Name>& codes, Diagnostics& diagnostics);

}  // namespace clpipe
