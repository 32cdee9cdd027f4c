#pragma once

#include "pipeline/resolve/resolver.hpp"

namespace clpipe {

/// Fills in the steps of the resolver's pipeline, the `init` fills first.
void resolve_steps(Resolver& resolver);

/// Adds the codes that exist, and reports the others.
void add_codes(const std::vector<Name>& codes, AllowList& allow, Diagnostics& diagnostics);

}  // namespace clpipe
